// gpuopt's pool with no hook and no record, over the null driver.

#include <optional>

#include "interpose/api/cuda_driver/cuda_device.hpp"
#include "interpose/optimize/pool.hpp"
#include "interpose/record/preparation.hpp"
#include "tests/bench/pool_traces.hpp"

namespace {

using namespace gpuopt;
using protocol::MemoryKind;

class Gpuopt {
 public:
  Gpuopt() {
    record::prepare_to_record();
    driver_.load(reinterpret_cast<const void*>(&cuInit));
    cuCtxGetCurrent(&handle_);
    protocol::DeviceInfo info{};
    cuDeviceTotalMem(&info.total_bytes, 0);
    context_.emplace(device_.emplace(driver_, gate_, handle_), thread_.session.segment(),
                     thread_.session.add_device(this, 0, info));
    pool_.add_context(*context_);
  }

  std::uintptr_t allocate(std::size_t bytes) {
    std::optional<optimize::Address> address =
        pool_.take(call_, *context_, MemoryKind::kDevice, {bytes, 0});
    if (!address) address = device_->allocate(MemoryKind::kDevice, bytes);
    pool_.add(call_, {.allocation = {*address, bytes}, .context = &*context_, .is_plain = true});
    return *address;
  }

  void release(std::uintptr_t address, std::size_t) {
    if (!pool_.keep(call_, *pool_.remove(call_, address)))
      device_->release(MemoryKind::kDevice, address);
  }

 private:
  record::Thread& thread_ = *record::Thread::current();
  // One call stands for them all.
  record::Call call_{thread_, 0, record::Layer::kNaming, nullptr};
  cuda::Driver driver_;
  CUcontext handle_ = nullptr;
  optimize::Gate gate_;
  optimize::Pool pool_{gate_};
  std::optional<cuda::CudaDevice> device_;
  std::optional<optimize::Context> context_;
};

POOL_BENCHMARKS(Gpuopt);

}  // namespace
