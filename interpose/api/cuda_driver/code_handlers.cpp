// Handlers that learn what loaded device code can do.

#include "interpose/api/cuda_driver/code_handlers.hpp"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>
#include <string_view>

#include "interpose/api/cuda_driver/driver_api.hpp"
#include "interpose/api/cuda_driver/handlers.hpp"
#include "interpose/loader/settings.hpp"
#include "interpose/optimize/device_output.hpp"
#include "interpose/optimize/host_addresses.hpp"

namespace gpuopt::cuda {
namespace {

// Larger images are libraries', and reading them would cost more than it is worth.
constexpr std::size_t kMostSearchedBytes = 4 << 20;

template <typename T>
T read_at(const char* image, std::size_t offset) {
  T value;
  std::memcpy(static_cast<void*>(&value), image + offset, sizeof value);
  return value;
}

// The driver has accepted the image, so its header can be trusted.
std::string_view bytes_of(const char* image) {
  constexpr std::uint32_t kWrapperMagic = 0x466243b1;
  constexpr std::uint32_t kFatBinaryMagic = 0xba55ed50;
  if (read_at<std::uint32_t>(image, 0) == kWrapperMagic) image = read_at<const char*>(image, 8);
  if (read_at<std::uint32_t>(image, 0) == kFatBinaryMagic) {
    return {image, read_at<std::uint16_t>(image, 6) + read_at<std::uint64_t>(image, 8)};
  }
  // A cubin's string tables come before its section headers.
  if (std::memcmp(image, ELFMAG, SELFMAG) == 0)
    return {image, read_at<Elf64_Ehdr>(image, 0).e_shoff};
  return image;  // PTX
}

bool is_worth_searching() {
  return protocol::optimises(loader::settings().mode) && !optimize::device_code_prints.load();
}

void look_for_printf(std::string_view image) {
  constexpr std::string_view kImport = "vprintf";
  if (image.size() <= kMostSearchedBytes &&
      memmem(image.data(), image.size(), kImport.data(), kImport.size()) != nullptr) {
    optimize::device_code_prints.store(true);
  }
}

CodeImages& images() {
  return loader::per_process<Cuda>().vendor.images;
}

Status load_image(Scope& scope, const void* image) {
  const Status status = scope.forward_reserving();
  if (status == gpu::kSuccess && is_worth_searching())
    look_for_printf(bytes_of(static_cast<const char*>(image)));
  return status;
}

Status load_file(Scope& scope, const char* path) {
  const Status status = scope.forward_reserving();
  if (status != gpu::kSuccess || !is_worth_searching()) return status;
  const auto file =
      static_cast<int>(syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (file < 0) return status;
  struct stat facts {};
  const std::size_t bytes = fstat(file, &facts) == 0 ? facts.st_size : 0;
  if (void* image = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, file, 0); image != MAP_FAILED) {
    look_for_printf({static_cast<const char*>(image), bytes});
    munmap(image, bytes);
  }
  syscall(SYS_close, file);
  return status;
}

}  // namespace

Status load_code(Scope& scope, gpu::Out owner, const void* image) {
  const Status status = load_image(scope, image);
  if (status == gpu::kSuccess)
    images().loaded(scope.call.thread(), *owner, bytes_of(static_cast<const char*>(image)));
  return status;
}

Status load_code_file(Scope& scope, gpu::Out owner, const char* path) {
  const Status status = load_file(scope, path);
  if (status == gpu::kSuccess) images().loaded_file(scope.call.thread().lane, *owner, path);
  return status;
}

Status get_library_module(Scope& scope, gpu::Out module, gpu::Word library) {
  const Status status = scope.forward_reserving();
  if (status == gpu::kSuccess) images().share(*module, library);
  return status;
}

// Kernels reach a managed variable without being given its address.
Status get_variable(Scope& scope, CUdeviceptr* address) {
  const Status status = scope.forward_reserving();
  gpu::Vendor* vendor = scope.state.vendor();
  if (status == gpu::kSuccess && address != nullptr && vendor != nullptr &&
      vendor->place_of(*address) == gpu::Place::kManaged) {
    loader::per_process<optimize::HostAddresses>().note_escape();
  }
  return status;
}

}  // namespace gpuopt::cuda
