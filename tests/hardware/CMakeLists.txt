# scripts/gpu-check, rehearsed on the simulated device.
if(NOT GPUOPT_NVCC)
  return()
endif()

# What scripts/make-bundle packs.
add_custom_target(gpu_check_programs)
add_dependencies(gpu_check_programs
  gpuopt gpuopt-run gpuopt_preload gpusim-run gpusim_cuda gpusim_cudart
  train train-static train-driver upload-loop upload-loop-static cuda_programs_static
  train-tuned train-tuned-static thrust-loop thrust-loop-static probes probes-static)
set(static_programs $<TARGET_PROPERTY:cuda_programs_static,MANUALLY_ADDED_DEPENDENCIES>)
file(GENERATE OUTPUT static_programs.txt CONTENT "$<JOIN:${static_programs},\n>\n")

gpuopt_pytest_folder()
