cmake_minimum_required(VERSION 3.24)
project(opinsum LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
# pybind11 would turn on link-time optimisation, which is slow and could mix the instruction sets' code.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

# setup.py configures the two modules apart, so that a CUDA toolkit that fails cannot take the CPU's kernels with it.
option(OPINSUM_CPU "Build opinsum._cpu" ON)
option(OPINSUM_CUDA "Build opinsum._cuda, if there is a CUDA compiler" ON)

if(OPINSUM_CPU)
  add_subdirectory(csrc/cpu)
endif()

if(OPINSUM_CUDA AND EXISTS ${PROJECT_SOURCE_DIR}/csrc/cuda/CMakeLists.txt)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    enable_language(CUDA)
    add_subdirectory(csrc/cuda)
  else()
    message(STATUS "No working CUDA compiler was found, so opinsum._cuda is not built")
  endif()
endif()
