include_directories(${CMAKE_CURRENT_SOURCE_DIR})
add_compile_options(-Wall -Wextra -ffp-contract=fast -fno-math-errno)
# GCC 12 raises these in its own AVX-512 headers.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized;-Wno-maybe-uninitialized>")

pybind11_add_module(_cpu module.cpp runtime.cpp)
target_compile_options(_cpu PRIVATE -O1)  # bindings are slow to optimise, and gain nothing
target_link_libraries(_cpu PRIVATE ${CMAKE_DL_LIBS})

function(add_instruction_set name)
  add_library(${name} OBJECT kernels.cpp)
  target_compile_definitions(${name} PRIVATE OPINSUM_KERNELS=${name}_kernels)
  target_compile_options(${name} PRIVATE ${ARGN})
  if(DEFINED ENV{OPINSUM_UNOPTIMISED})  # for checking the packaging: it builds in a third of the time, and runs slowly
    target_compile_options(${name} PRIVATE -O0)
  endif()
  target_link_libraries(_cpu PRIVATE ${name})
endfunction()

# Oldest first: of a standard-library function that several sets instantiate, the linker keeps the first copy.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  set(avx2 -mavx2 -mfma)
  set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  add_instruction_set(sse2 -O2)
  add_instruction_set(avx2 ${avx2})
  add_instruction_set(avx512 ${avx512})
  add_instruction_set(avx512_vnni ${avx512} -mavx512vnni)
  add_instruction_set(avx512_bf16 ${avx512} -mavx512vnni -mavx512bf16)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # GCC's early scheduling loads a whole tile's operands at once, and runs out of registers.
  set(neon $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
  add_instruction_set(neon ${neon})
  add_instruction_set(neon_dotprod ${neon} -march=armv8.2-a+dotprod)
else()
  add_instruction_set(portable)
endif()
