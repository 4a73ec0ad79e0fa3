// dlsym, dladdr and dlclose. dlopen is left alone: wrapping it would lose the caller's RUNPATH.
//
// Our exports carry non-default symbol versions, which the loader binds references to but dlsym
// does not find. So the real dlsym answers as it does without us, and we only swap what it found.

#include <dlfcn.h>

#include "interpose/loader/binding.hpp"
#include "interpose/loader/dynamic_section.hpp"
#include "interpose/loader/entry_point.hpp"
#include "interpose/loader/errno_guard.hpp"
#include "interpose/loader/lookup.hpp"
#include "interpose/loader/rival_copies.hpp"
#include "interpose/loader/settings.hpp"
#include "interpose/loader/thunks.hpp"
#include "interpose/optimize/debt.hpp"
#include "interpose/optimize/unseen_calls.hpp"
#include "interpose/record/call_sites.hpp"
#include "interpose/record/preparation.hpp"

namespace gpuopt::loader {
namespace {

GPUOPT_NEXT_SYMBOL(dlclose, int(void*));
GPUOPT_NEXT_SYMBOL(dladdr, int(const void*, Dl_info*));

// The C library's, or the hook of another preloaded library.
Dlsym next_dlsym() {
  static constinit std::atomic<void*> address;
  if (address.load() == nullptr) address.store(real_dlsym()(RTLD_NEXT, "dlsym"));
  return reinterpret_cast<Dlsym>(address.load());
}

void* find_default(const char* symbol, const void* caller) {
  if (void* global = find_from_module(nullptr, symbol)) return global;
  const std::optional<std::string> scope = scope_of(caller);
  return scope ? find_from_module(scope->c_str(), symbol) : nullptr;
}

// Only a caller that comes before us, with no definition in between, has the answer that we get.
void* find_after(const char* symbol, const void* caller) {
  bool has_our_answer = false;
  visit_modules([&](const Module& module) {
    if (module.range.contains(own_range().begin)) return true;
    if (DynamicSection(module).definition(symbol, nullptr) != nullptr) has_our_answer = false;
    if (module.range.contains(caller)) has_our_answer = true;
    return false;
  });
  return has_our_answer ? find_next(symbol) : nullptr;
}

// Null means that the next dlsym must answer, from the caller's own position.
void* find_for_caller(void* handle, const char* symbol, const void* caller) {
  if (handle != RTLD_DEFAULT && handle != RTLD_NEXT) return next_dlsym()(handle, symbol);
  if (next_dlsym() != real_dlsym()) return nullptr;
  return handle == RTLD_DEFAULT ? find_default(symbol, caller) : find_after(symbol, caller);
}

// Programs find a vendor's folder by asking which file holds one of its functions.
const void* stood_in_for(const void* address, const void* caller) {
  if (!own_range().contains(address)) return address;
  Dl_info info{};
  next_dladdr.get()(address, &info);
  const void* target = wrapped_by(address);
  if (target == nullptr) target = optimize::forwarded_by(address);
  if (target == nullptr && info.dli_saddr == address &&
      find_entry_point(info.dli_sname) != nullptr) {
    target = definition_for(caller, info.dli_sname, nullptr);
  }
  return target != nullptr ? target : address;
}

}  // namespace

// A sanitizer's start-up gets here before the C library functions that it intercepts can be called.
// It asks for RTLD_NEXT and for no vendor's name, and that path calls none of them.
extern "C" __attribute__((used)) void* gpuopt_route_dlsym(RoutedCall* call) {
  const ErrnoGuard errno_guard;
  void* handle = call->arguments[0];
  const auto* symbol = static_cast<const char*>(call->arguments[1]);
  if (handle != RTLD_DEFAULT && handle != RTLD_NEXT) separate_rival_copies();
  EntryPoint* entry = find_entry_point(symbol);
  const bool is_swapped = entry != nullptr
                              ? settings().mode != protocol::Mode::kOff
                              : optimize::is_vendor_name(symbol) && optimize::is_fast_mode();
  if (is_swapped && !are_lookups_left_alone(call->caller)) {
    if (void* target = find_for_caller(handle, symbol, call->caller)) {
      record::prepare_to_record();
      dlerror();  // a look-up that succeeds clears any earlier error
      call->result =
          optimize::with_debt_paid(symbol, entry != nullptr ? entry->wrap(target) : target);
      return nullptr;
    }
  }
  return reinterpret_cast<void*>(next_dlsym());
}

}  // namespace gpuopt::loader

GPUOPT_ROUTED_THUNK("dlsym", "gpuopt_route_dlsym");

GPUOPT_LIBC_HOOK int dladdr(const void* address, Dl_info* info) noexcept {
  using namespace gpuopt::loader;
  return next_dladdr.get()(stood_in_for(address, __builtin_return_address(0)), info);
}

GPUOPT_LIBC_HOOK int dlclose(void* handle) noexcept {
  using namespace gpuopt;
  const std::uint64_t unloads = loader::load_counts().unloads;
  const int result = loader::next_dlclose.get()(handle);
  if (loader::load_counts().unloads != unloads) {
    const loader::ErrnoGuard errno_guard;
    loader::forget_unloaded_bindings();
    record::forget_unloaded_modules();
  }
  return result;
}
