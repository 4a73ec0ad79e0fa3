#pragma once

#include "interpose/api/gpu/scope.hpp"
#include "interpose/api/hip/hip_vendor.hpp"
#include "interpose/api/hip/last_error.hpp"
#include "interpose/optimize/host_addresses.hpp"

namespace gpuopt::hip {

struct Hip {
  HipVendor vendor;
  gpu::State state{vendor};
};

// Null while the runtime may not be called.
inline HipVendor* loaded_vendor() {
  Hip& hip = loader::per_process<Hip>();
  return hip.state.vendor() != nullptr ? &hip.vendor : nullptr;
}

template <bool kIsPerThread>
struct RuntimeApi {
  static constexpr record::Layer kLayer = record::Layer::kActing;

  // The runtime calls its own exports, and callbacks may not call it.
  static bool is_programs_call(const record::Call* outer, std::uint16_t, const void*) {
    return outer == nullptr || outer->layer() == record::Layer::kNaming;
  }

  template <typename Handler, typename... Arguments>
  static hipError_t run(record::Call& call, hipError_t (*real)(Arguments...),
                        Arguments... arguments) {
    Hip& hip = loader::per_process<Hip>();
    const bool is_loaded = hip.state.vendor() != nullptr;
    if (is_loaded && hip.vendor.is_in_another_runtime(call.target())) [[unlikely]] {
      const hipError_t status = call.forward(real, arguments...);
      if (status != hipSuccess && status != hipErrorNotReady) call.failed(status);
      return status;
    }
    const ErrorKeeper keeper(is_loaded && hip.vendor.has_acted() ? &hip.vendor.runtime() : nullptr);
    if constexpr (requires { Handler::prepare(call, hip.state); }) {
      if (is_loaded) Handler::prepare(call, hip.state);
    }
    const hipError_t status =
        gpu::run_handler<Handler>(call, hip.state, kIsPerThread, real, as_meant(arguments)...);
    keeper.finish(status);
    return status;
  }

  template <typename Result, typename... Arguments>
  static hipError_t without_library(Arguments...) {
    return hipErrorNoDevice;
  }

 private:
  // To a per-thread call, the legacy stream's handle (new in 6.2) means the per-thread stream too.
  template <typename Argument>
  static Argument as_meant(Argument argument) {
    if constexpr (kIsPerThread && std::is_same_v<Argument, hipStream_t>) {
      const HipVendor* vendor =
          gpu::Word(argument) == gpu::kLegacyStream ? loaded_vendor() : nullptr;
      if (vendor != nullptr && !vendor->runtime().is_before(6, 2)) return nullptr;
    }
    return argument;
  }
};

// For calls that follow every launch, or that the compiler wrote.
struct UnrecordedApi {
  template <typename Handler, typename Result, typename... Arguments>
  static Result pass(Result (*real)(Arguments...), Arguments... arguments) {
    return Handler::run(real, arguments...);
  }

  template <typename Result, typename... Arguments>
  static Result without_library(Arguments...) {
    return static_cast<Result>(hipErrorNoDevice);
  }
};

template <bool kClears>
struct ReadLastError {
  static hipError_t run(hipError_t (*real)()) { return last_error_for_program(real(), kClears); }
};

// Kernels reach a managed variable without being given its address.
struct RegisterManagedVariable {
  template <typename... Arguments>
  static void run(void (*real)(Arguments...), Arguments... arguments) {
    if (optimize::is_fast_mode()) loader::per_process<optimize::HostAddresses>().note_escape();
    real(arguments...);
  }
};

// Another library's kernels may be loaded at the same addresses.
struct UnregisterKernels {
  static void run(void (*real)(void**), void** modules) {
    if (Hip* hip = loader::existing<Hip>()) hip->state.kernels.unloaded(0);
    real(modules);
  }
};

}  // namespace gpuopt::hip
