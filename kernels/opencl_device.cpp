#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "analysis/hardware/pci.hpp"
#include "analysis/timeline/devices.hpp"
#include "kernels/symbols.hpp"

#define CL(name) GPUOPT_FUNCTION(loader(), name)
#define CHECKED(name, ...) check(CL(name)(__VA_ARGS__), #name)
#define MADE(name, ...) made(CL(name), #name, __VA_ARGS__)

namespace gpuopt::kernels {
namespace {

void* loader() {
  static void* const library = load_library({"libOpenCL.so.1"});
  return library;
}

void check(cl_int status, const char* call) {
  if (status != CL_SUCCESS)
    throw std::runtime_error(std::string(call) + " gave error " + std::to_string(status));
}

// For a call that returns an object, and whose last argument takes the status.
template <typename Result, typename... Parameters>
Result made(Result (*function)(Parameters...), const char* call, auto... arguments) {
  cl_int status = CL_SUCCESS;
  Result result = function(arguments..., &status);
  check(status, call);
  return result;
}

template <typename Value>
Value ask(cl_device_id device, cl_device_info name) {
  Value value{};
  CL(clGetDeviceInfo)(device, name, sizeof value, &value, nullptr);
  return value;
}

std::string ask_text(cl_device_id device, cl_device_info name) {
  std::size_t bytes = 0;
  CL(clGetDeviceInfo)(device, name, 0, nullptr, &bytes);
  std::string text(bytes + 1, '\0');
  CL(clGetDeviceInfo)(device, name, bytes, text.data(), nullptr);
  text.resize(text.find('\0'));
  return text;
}

Description describe(cl_device_id device) {
  const auto small = [&](cl_device_info name) {
    return static_cast<std::uint32_t>(std::min<cl_ulong>(ask<cl_ulong>(device, name), UINT32_MAX));
  };
  const bool is_cpu = (ask<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
  Description found{
      {"opencl", ask_text(device, CL_DEVICE_NAME), "", ""},
      {.is_cpu = is_cpu,
       .shares_host_memory = is_cpu || ask<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY) != 0,
       .vendor = ask<cl_uint>(device, CL_DEVICE_VENDOR_ID),
       .multiprocessors = ask<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS),
       .threads_per_block = small(CL_DEVICE_MAX_WORK_GROUP_SIZE),
       .shared_bytes_per_block = small(CL_DEVICE_LOCAL_MEM_SIZE),
       .cache_bytes = ask<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE),
       .constant_bytes = ask<cl_ulong>(device, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE)},
      ask<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE),
      ask<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
      ask<cl_uint>(device, CL_DEVICE_MAX_CLOCK_FREQUENCY) * std::uint64_t{1000}};
  const std::string extensions = ask_text(device, CL_DEVICE_EXTENSIONS);
  if (extensions.find("cl_khr_device_uuid") != std::string::npos)
    found.key.uuid =
        timeline::uuid_text(ask<std::array<std::uint8_t, 16>>(device, CL_DEVICE_UUID_KHR));
  if (extensions.find("cl_khr_pci_bus_info") != std::string::npos) {
    const auto pci = ask<cl_device_pci_bus_info_khr>(device, CL_DEVICE_PCI_BUS_INFO_KHR);
    found.facts.has_pci_address = 1;
    found.facts.pci_domain = pci.pci_domain;
    found.facts.pci_bus = pci.pci_bus;
    found.facts.pci_device = pci.pci_device;
    found.key.pci_address = hardware::pci_address(pci.pci_domain, pci.pci_bus, pci.pci_device);
  }
  return found;
}

cl_mem memory(Buffer buffer) {
  return reinterpret_cast<cl_mem>(buffer);
}

class OpenClDevice final : public Device {
 public:
  explicit OpenClDevice(cl_device_id device) : device_(device) { description = describe(device); }

  void select() override {
    if (queue_ != nullptr) return;
    context_ = MADE(clCreateContext, nullptr, 1U, &device_, nullptr, nullptr);
    queue_ = MADE(clCreateCommandQueue, context_, device_, cl_command_queue_properties{});
  }

  void load_kernels() override {
    const char* text = kKernelText;
    cl_program program = MADE(clCreateProgramWithSource, context_, 1U, &text, nullptr);
    CHECKED(clBuildProgram, program, 1, &device_,
            description.facts.is_cpu != 0 ? "-w -cl-mad-enable -DON_CPU" : "-w -cl-mad-enable",
            nullptr, nullptr);
    for (std::size_t index = 0; index < kernels_.size(); ++index)
      kernels_[index] = MADE(clCreateKernel, program, kKernelNames[index]);
  }

  // A buffer gets its memory only when the device first needs it.
  Buffer allocate(std::size_t bytes) override {
    cl_mem buffer = MADE(clCreateBuffer, context_, cl_mem_flags{CL_MEM_READ_WRITE}, bytes, nullptr);
    CHECKED(clEnqueueMigrateMemObjects, queue_, 1, &buffer, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED,
            0, nullptr, nullptr);
    finish();
    return reinterpret_cast<Buffer>(buffer);
  }
  void* allocate_pinned(std::size_t bytes) override {
    cl_mem buffer =
        MADE(clCreateBuffer, context_, cl_mem_flags{CL_MEM_ALLOC_HOST_PTR}, bytes, nullptr);
    void* host =
        MADE(clEnqueueMapBuffer, queue_, buffer, cl_bool{CL_TRUE},
             cl_map_flags{CL_MAP_READ | CL_MAP_WRITE}, std::size_t{0}, bytes, 0U, nullptr, nullptr);
    pinned_[host] = buffer;
    return host;
  }
  void release(Buffer buffer) noexcept override { release_(memory(buffer)); }
  void release_pinned(void* host) noexcept override {
    const auto found = pinned_.find(host);
    unmap_(queue_, found->second, host, 0, nullptr, nullptr);
    release_(found->second);
    pinned_.erase(found);
  }

  void upload(Buffer target, const void* host, std::size_t bytes) override {
    CHECKED(clEnqueueWriteBuffer, queue_, memory(target), CL_TRUE, 0, bytes, host, 0, nullptr,
            nullptr);
    finish();
  }
  void download(void* host, Buffer source, std::size_t bytes) override {
    CHECKED(clEnqueueReadBuffer, queue_, memory(source), CL_TRUE, 0, bytes, host, 0, nullptr,
            nullptr);
  }
  void copy_to(Device& /*peer*/, Buffer /*target*/, Buffer /*source*/,
               std::size_t /*bytes*/) override {
    throw std::runtime_error("OpenCL has no copy from one device to another");
  }

  void launch(const Launch& launch) override {
    cl_kernel kernel = kernels_[static_cast<std::size_t>(launch.kernel)];
    CHECKED(clSetKernelArg, kernel, 0, sizeof launch.out, &launch.out);
    CHECKED(clSetKernelArg, kernel, 1, sizeof launch.in, &launch.in);
    CHECKED(clSetKernelArg, kernel, 2, sizeof launch.count, &launch.count);
    CHECKED(clSetKernelArg, kernel, 3, sizeof launch.parameter, &launch.parameter);
    const std::size_t group = launch.group_threads;
    const std::size_t all = group * launch.groups;
    CHECKED(clEnqueueNDRangeKernel, queue_, kernel, 1, nullptr, &all, &group, 0, nullptr, nullptr);
  }
  void finish() override { CHECKED(clFinish, queue_); }

 private:
  decltype(&clReleaseMemObject) release_ = CL(clReleaseMemObject);
  decltype(&clEnqueueUnmapMemObject) unmap_ = CL(clEnqueueUnmapMemObject);
  cl_device_id device_;
  cl_context context_ = nullptr;
  cl_command_queue queue_ = nullptr;
  std::array<cl_kernel, kKernelNames.size()> kernels_{};
  std::map<void*, cl_mem> pinned_;
};

}  // namespace

void find_opencl(Runtime& runtime) {
  std::array<cl_platform_id, 16> platforms{};
  cl_uint platform_count = 0;
  const cl_int status = CL(clGetPlatformIDs)(platforms.size(), platforms.data(), &platform_count);
  runtime.is_installed = true;
  if (status == CL_PLATFORM_NOT_FOUND_KHR) throw std::runtime_error("no platform is installed");
  check(status, "clGetPlatformIDs");
  for (std::size_t index = 0; index < std::min<std::size_t>(platform_count, platforms.size());
       ++index) {
    std::array<cl_device_id, 64> devices{};
    CL(clGetDeviceIDs)
    (platforms[index], CL_DEVICE_TYPE_ALL, devices.size(), devices.data(), nullptr);
    for (cl_device_id device : devices) {
      if (device != nullptr) runtime.devices.push_back(std::make_unique<OpenClDevice>(device));
    }
  }
}

}  // namespace gpuopt::kernels
