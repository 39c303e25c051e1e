# Thread-block clusters need Hopper. Other cards run the Triton kernels.
find_package(CUDAToolkit REQUIRED)
pybind11_add_module(_cuda NO_EXTRAS module.cpp lstm.cu decoder.cu)
set_target_properties(_cuda PROPERTIES CUDA_ARCHITECTURES 90-real CUDA_STANDARD 17 CXX_STANDARD 17)
target_compile_options(_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-lineinfo>)
target_include_directories(_cuda PRIVATE .)
target_link_libraries(_cuda PRIVATE CUDA::cudart_static)
