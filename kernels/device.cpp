#include "kernels/device.hpp"

#include <dlfcn.h>

#include <stdexcept>

namespace gpuopt::kernels {
namespace {

#ifdef GPUOPT_HAVE_CUDA
constexpr auto* kFindCuda = find_cuda;
#else
constexpr void (*kFindCuda)(Runtime&) = nullptr;
#endif
#ifdef GPUOPT_HAVE_HIP
constexpr auto* kFindHip = find_hip;
#else
constexpr void (*kFindHip)(Runtime&) = nullptr;
#endif
#ifdef GPUOPT_HAVE_OPENCL
constexpr auto* kFindOpenCl = find_opencl;
#else
constexpr void (*kFindOpenCl)(Runtime&) = nullptr;
#endif

Runtime look_for(const char* api, void (*find)(Runtime&)) {
  Runtime runtime{api};
  try {
    if (find == nullptr) throw std::runtime_error("this build of gpuopt leaves it out");
    find(runtime);
    if (runtime.devices.empty()) runtime.problem = "it offers no device";
  } catch (const std::runtime_error& error) {
    runtime.problem = error.what();
  }
  return runtime;
}

}  // namespace

const char* const kKernelText =
#include "calibration_text.inc"
    ;

void* load_library(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL)) return library;
  }
  throw std::runtime_error(std::string(*names.begin()) + " was not found");
}

void* find_symbol(void* library, const char* name) {
  if (void* symbol = dlsym(library, name)) return symbol;
  throw std::runtime_error(std::string("its library lacks ") + name);
}

std::vector<Runtime> find_runtimes() {
  std::vector<Runtime> runtimes;
  runtimes.push_back(look_for("cuda", kFindCuda));
  runtimes.push_back(look_for("hip", kFindHip));
  runtimes.push_back(look_for("opencl", kFindOpenCl));
  return runtimes;
}

}  // namespace gpuopt::kernels
