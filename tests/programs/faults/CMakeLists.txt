if(GPUOPT_NVCC)
  gpuopt_cuda_program(crowd SOURCES crowd.cpp RUNTIME none DRIVER)
endif()
