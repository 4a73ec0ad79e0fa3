# Finds the vendors' headers. Their libraries are looked up at run time and never linked.
#
#   GPUOPT_HAVE_CUDA    target gpuopt::cuda_headers; GPUOPT_NVCC is set when nvcc lies beside them
#   GPUOPT_HAVE_CUPTI   target gpuopt::cupti_headers; GPUOPT_CUPTI_LIBRARY is for tests
#   GPUOPT_HAVE_NVTX    target gpuopt::nvtx_headers
#   GPUOPT_NVML_INCLUDE_DIR  target gpuopt::nvml_headers
#   GPUOPT_HAVE_HIP     target gpuopt::hip_headers; GPUOPT_HIP_LIBRARY (AMD's runtime, for test
#                       programs) and GPUOPT_HIPCC are set when they are found
#   GPUOPT_HAVE_NCCL    target gpuopt::nccl_headers: NCCL's or RCCL's; either serves both libraries
#   GPUOPT_HAVE_OPENCL  target gpuopt::opencl_headers

set(GPUOPT_CUDA_ROOT "" CACHE PATH "A CUDA toolkit, 13.0 or later")

find_program(nvcc_on_path nvcc NO_CACHE)
if(nvcc_on_path)
  file(REAL_PATH ${nvcc_on_path} nvcc_on_path)
  cmake_path(GET nvcc_on_path PARENT_PATH nvcc_folder)
  cmake_path(GET nvcc_folder PARENT_PATH toolkit_on_path)
endif()
find_path(GPUOPT_CUDA_INCLUDE_DIR cudaTypedefs.h
  HINTS ${GPUOPT_CUDA_ROOT} ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda ${toolkit_on_path}
  PATH_SUFFIXES include)

set(GPUOPT_HAVE_CUDA OFF)
if(GPUOPT_CUDA_INCLUDE_DIR)
  file(STRINGS ${GPUOPT_CUDA_INCLUDE_DIR}/cuda.h version_line REGEX "^#define CUDA_VERSION ")
  string(REGEX MATCH "[0-9]+" cuda_header_version "${version_line}")
  if(cuda_header_version GREATER_EQUAL 13000)
    set(GPUOPT_HAVE_CUDA ON)
  endif()
endif()
if(GPUOPT_HAVE_CUDA)
  add_library(gpuopt::cuda_headers INTERFACE IMPORTED GLOBAL)
  target_include_directories(gpuopt::cuda_headers INTERFACE ${GPUOPT_CUDA_INCLUDE_DIR})
  find_program(GPUOPT_NVCC nvcc HINTS ${GPUOPT_CUDA_INCLUDE_DIR}/../bin NO_DEFAULT_PATH)
  message(STATUS "CUDA back end: headers in ${GPUOPT_CUDA_INCLUDE_DIR}")
else()
  unset(GPUOPT_CUDA_INCLUDE_DIR CACHE)
  message(STATUS "CUDA back end: LEFT OUT, no CUDA 13 headers found (set GPUOPT_CUDA_ROOT)")
endif()

set(GPUOPT_HAVE_CUPTI OFF)
set(GPUOPT_HAVE_NVTX OFF)
if(GPUOPT_HAVE_CUDA)
  # Only this toolkit's: another one's headers may be too old.
  set(toolkit_folders ${GPUOPT_CUDA_INCLUDE_DIR}/.. ${GPUOPT_CUDA_INCLUDE_DIR}/../extras/CUPTI
    ${GPUOPT_CUDA_ROOT}/extras/CUPTI)
  find_path(GPUOPT_CUPTI_INCLUDE_DIR cupti_activity.h
    HINTS ${toolkit_folders} PATH_SUFFIXES include NO_DEFAULT_PATH)
  find_library(GPUOPT_CUPTI_LIBRARY libcupti.so.13
    HINTS ${toolkit_folders} PATH_SUFFIXES lib64 lib NO_DEFAULT_PATH)
  find_path(GPUOPT_NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h
    HINTS ${GPUOPT_CUDA_INCLUDE_DIR} NO_DEFAULT_PATH)
  foreach(part CUPTI NVTX)
    string(TOLOWER ${part} name)
    if(GPUOPT_${part}_INCLUDE_DIR)
      set(GPUOPT_HAVE_${part} ON)
      add_library(gpuopt::${name}_headers INTERFACE IMPORTED GLOBAL)
      target_include_directories(gpuopt::${name}_headers INTERFACE ${GPUOPT_${part}_INCLUDE_DIR})
      message(STATUS "${part}: headers in ${GPUOPT_${part}_INCLUDE_DIR}")
    else()
      message(STATUS "${part}: LEFT OUT, the toolkit lacks its headers (set GPUOPT_${part}_INCLUDE_DIR)")
    endif()
  endforeach()
endif()

find_path(GPUOPT_NVML_INCLUDE_DIR nvml.h HINTS ${GPUOPT_CUDA_INCLUDE_DIR})
if(GPUOPT_NVML_INCLUDE_DIR)
  add_library(gpuopt::nvml_headers INTERFACE IMPORTED GLOBAL)
  target_include_directories(gpuopt::nvml_headers INTERFACE ${GPUOPT_NVML_INCLUDE_DIR})
  target_compile_definitions(gpuopt::nvml_headers INTERFACE GPUOPT_HAVE_NVML)
  message(STATUS "NVIDIA's sensors: headers in ${GPUOPT_NVML_INCLUDE_DIR}")
else()
  message(STATUS "NVIDIA's sensors: LEFT OUT, nvml.h not found (set GPUOPT_NVML_INCLUDE_DIR)")
endif()

find_path(GPUOPT_HIP_INCLUDE_DIR hip/hip_runtime_api.h
  HINTS ENV HIP_PATH ENV ROCM_PATH /opt/rocm
  PATH_SUFFIXES include)
if(GPUOPT_HIP_INCLUDE_DIR)
  set(GPUOPT_HAVE_HIP ON)
  add_library(gpuopt::hip_headers INTERFACE IMPORTED GLOBAL)
  target_include_directories(gpuopt::hip_headers INTERFACE ${GPUOPT_HIP_INCLUDE_DIR})
  target_compile_definitions(gpuopt::hip_headers INTERFACE __HIP_PLATFORM_AMD__)
  find_library(GPUOPT_HIP_LIBRARY amdhip64 HINTS ${GPUOPT_HIP_INCLUDE_DIR}/../lib)
  find_program(GPUOPT_HIPCC hipcc HINTS ${GPUOPT_HIP_INCLUDE_DIR}/../bin NO_DEFAULT_PATH)
  message(STATUS "HIP back end: headers in ${GPUOPT_HIP_INCLUDE_DIR}")
else()
  set(GPUOPT_HAVE_HIP OFF)
  message(STATUS "HIP back end: LEFT OUT, hip/hip_runtime_api.h not found (set ROCM_PATH)")
endif()

if(GPUOPT_HAVE_CUDA)
  find_path(GPUOPT_NCCL_INCLUDE_DIR nccl.h HINTS ${GPUOPT_CUDA_INCLUDE_DIR})
endif()
if(GPUOPT_HAVE_HIP)
  find_path(GPUOPT_NCCL_INCLUDE_DIR rccl/rccl.h HINTS ${GPUOPT_HIP_INCLUDE_DIR})
endif()
if(GPUOPT_NCCL_INCLUDE_DIR)
  set(GPUOPT_HAVE_NCCL ON)
  add_library(gpuopt::nccl_headers INTERFACE IMPORTED GLOBAL)
  target_include_directories(gpuopt::nccl_headers INTERFACE ${GPUOPT_NCCL_INCLUDE_DIR})
  message(STATUS "NCCL and RCCL: headers in ${GPUOPT_NCCL_INCLUDE_DIR}")
else()
  set(GPUOPT_HAVE_NCCL OFF)
  message(STATUS "NCCL and RCCL: LEFT OUT, no header found (set GPUOPT_NCCL_INCLUDE_DIR)")
endif()

find_path(GPUOPT_OPENCL_INCLUDE_DIR CL/cl.h)
if(GPUOPT_OPENCL_INCLUDE_DIR)
  set(GPUOPT_HAVE_OPENCL ON)
  add_library(gpuopt::opencl_headers INTERFACE IMPORTED GLOBAL)
  target_include_directories(gpuopt::opencl_headers INTERFACE ${GPUOPT_OPENCL_INCLUDE_DIR})
  target_compile_definitions(gpuopt::opencl_headers INTERFACE CL_TARGET_OPENCL_VERSION=300)
  message(STATUS "OpenCL back end: headers in ${GPUOPT_OPENCL_INCLUDE_DIR}")
else()
  set(GPUOPT_HAVE_OPENCL OFF)
  message(STATUS "OpenCL back end: LEFT OUT, CL/cl.h not found")
endif()
