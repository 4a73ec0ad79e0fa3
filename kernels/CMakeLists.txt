# gpuopt's own kernels, and what runs them. OpenCL and HIP compile their text when it is needed.

file(READ calibration.inc text)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS calibration.inc)
file(CONFIGURE OUTPUT calibration_text.inc CONTENT "R\"kernels(@text@)kernels\"\n" @ONLY)

add_library(gpuopt_calibration STATIC device.cpp measure.cpp)
target_include_directories(gpuopt_calibration PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(gpuopt_calibration PUBLIC gpuopt_hardware PRIVATE ${CMAKE_DL_LIBS})
foreach(api cuda hip opencl)
  string(TOUPPER ${api} name)
  if(GPUOPT_HAVE_${name})
    target_sources(gpuopt_calibration PRIVATE ${api}_device.cpp)
    target_compile_definitions(gpuopt_calibration PRIVATE GPUOPT_HAVE_${name})
    target_link_libraries(gpuopt_calibration PRIVATE gpuopt::${api}_headers)
  endif()
endforeach()
if(GPUOPT_NVCC)
  gpuopt_cuda_fatbin(gpuopt_calibration_fatbin SOURCE calibration.cu
    NVCC_FLAGS -Xcompiler=-Wno-unused-parameter)
  target_compile_definitions(gpuopt_calibration PRIVATE GPUOPT_HAVE_FATBIN)
  target_link_libraries(gpuopt_calibration PRIVATE gpuopt_calibration_fatbin)
endif()
