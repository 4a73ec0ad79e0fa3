set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
include_directories(SYSTEM ${XXHASH_INCLUDE_DIR})
add_compile_options(-O0)

if(GPUOPT_NVCC)
  gpuopt_cuda_program(compared-cuda SOURCES gpu.cpp RUNTIME shared)
endif()

if(GPUOPT_HIP_LIBRARY)
  add_executable(compared-hip gpu.cpp)
  target_link_libraries(compared-hip PRIVATE gpuopt::hip_headers ${GPUOPT_HIP_LIBRARY})
  set_target_properties(compared-hip PROPERTIES SKIP_BUILD_RPATH ON)
endif()

find_library(GPUOPT_OPENCL_LIBRARY OpenCL)
if(GPUOPT_HAVE_OPENCL AND GPUOPT_OPENCL_LIBRARY)
  add_executable(compared-opencl opencl.cpp)
  target_link_libraries(compared-opencl PRIVATE gpuopt::opencl_headers ${GPUOPT_OPENCL_LIBRARY})
endif()
