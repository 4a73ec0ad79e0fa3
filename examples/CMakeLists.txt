# Ordinary GPU programs to try gpuopt on. None of them knows that it exists.

set(folder ${PROJECT_BINARY_DIR}/examples)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${folder})
# gpuopt's reports name files and lines only where a program has debug information.
add_compile_options(-g)

add_library(example_flags STATIC flags.cpp)
add_library(train_host STATIC train/checkpoint.cpp train/data.cpp train/main.cpp)
target_link_libraries(train_host PRIVATE example_flags)

if(GPUOPT_NVCC)
  set(train SOURCES train/cuda_runtime_trainer.cu LIBRARIES train_host)
  gpuopt_cuda_program(train ${train} RUNTIME shared OUTPUT_DIRECTORY ${folder})
  gpuopt_cuda_program(train-static ${train} RUNTIME static OUTPUT_DIRECTORY ${folder})
  if(GPUOPT_BUILD_TESTS)
    gpuopt_cuda_program(train-sim-static ${train} RUNTIME sim-static)
  endif()
  if(GPUOPT_CAN_LINK_DRIVER)
    gpuopt_cuda_fatbin(train_kernels SOURCE train/kernels.cu)
    gpuopt_cuda_program(train-driver SOURCES train/cuda_driver_trainer.cpp
      LIBRARIES train_host train_kernels RUNTIME none DRIVER OUTPUT_DIRECTORY ${folder})
  endif()

  set(upload_loop SOURCES upload_loop.cu LIBRARIES example_flags OUTPUT_DIRECTORY ${folder})
  gpuopt_cuda_program(upload-loop ${upload_loop} RUNTIME shared)
  gpuopt_cuda_program(upload-loop-static ${upload_loop} RUNTIME static)

  set(tuned SOURCES train/cuda_tuned_trainer.cu LIBRARIES train_host OUTPUT_DIRECTORY ${folder})
  gpuopt_cuda_program(train-tuned ${tuned} RUNTIME shared)
  gpuopt_cuda_program(train-tuned-static ${tuned} RUNTIME static)

  set(thrust_loop SOURCES thrust_loop.cu LIBRARIES example_flags OUTPUT_DIRECTORY ${folder})
  gpuopt_cuda_program(thrust-loop ${thrust_loop} RUNTIME shared)
  gpuopt_cuda_program(thrust-loop-static ${thrust_loop} RUNTIME static)
endif()

find_library(GPUOPT_OPENCL_LOADER NAMES OpenCL libOpenCL.so.1)
if(GPUOPT_HAVE_OPENCL AND GPUOPT_OPENCL_LOADER)
  file(READ train/kernels.inc kernels)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS train/kernels.inc)
  file(CONFIGURE OUTPUT kernels_text.inc CONTENT "R\"kernels(@kernels@)kernels\"\n" @ONLY)
  add_executable(train-opencl train/opencl_trainer.cpp)
  target_include_directories(train-opencl PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(train-opencl PRIVATE train_host gpuopt::opencl_headers
    ${GPUOPT_OPENCL_LOADER})
endif()
