#include "interpose/loader/entry_point.hpp"

#include <algorithm>
#include <mutex>

#include "interpose/loader/binding.hpp"
#include "interpose/loader/errno_guard.hpp"
#include "interpose/loader/per_process.hpp"
#include "interpose/loader/rival_copies.hpp"
#include "interpose/loader/settings.hpp"
#include "interpose/record/preparation.hpp"

namespace gpuopt::loader {
namespace {

struct BindingLock {
  std::mutex mutex;
};

// Not per process: a forked child inherits the pointers that were handed out.
constinit std::atomic<std::uintptr_t> left_alone_begin = 0;
constinit std::atomic<std::uintptr_t> left_alone_end = 0;

std::span<const Wrappers> all_wrappers() {
  return {&__start_gpuopt_wrappers[0], &__stop_gpuopt_wrappers[0]};
}

bool is_loaded(const void* address) {
  return module_containing(address).has_value();
}

void unlink_caller(std::atomic<BoundCaller*>& head, const BoundCaller* gone) {
  const std::lock_guard lock(per_process<BindingLock>().mutex);
  for (auto* link = &head; link->load() != nullptr; link = &link->load()->next) {
    if (link->load() == gone) {
      // Never deleted: another thread may be reading it.
      link->store(gone->next.load());
      return;
    }
  }
}

}  // namespace

void* EntryPoint::bind(int index, const void* caller) {
  const ErrnoGuard errno_guard;
  separate_rival_copies();
  void* target =
      definition_for(caller, symbol, *versions[index] != '\0' ? versions[index] : nullptr);
  if (target == nullptr) return nullptr;
  if (settings().mode != protocol::Mode::kOff) record::prepare_to_record();

  const std::optional<Module> module = module_containing(caller);
  const auto address = reinterpret_cast<std::uintptr_t>(caller);
  auto* known =
      new BoundCaller{module ? module->range : AddressRange{address, address + 1}, target, nullptr};
  const std::lock_guard lock(per_process<BindingLock>().mutex);
  known->next.store(bound[index].load());
  bound[index].store(known);
  return target;
}

void* EntryPoint::wrap(void* target) {
  if (target == nullptr || own_range().contains(target)) return target;
  for (const bool may_claim : {false, true}) {
    for (int slot = 0; slot < kWrapperSlots; ++slot) {
      void* held = wrapped[slot].load();
      if (held == nullptr && may_claim && wrapped[slot].compare_exchange_strong(held, target)) {
        held = target;
      }
      if (held == target)
        return std::ranges::find(all_wrappers(), this, &Wrappers::entry)->in_slot(slot);
    }
  }
  ran_out_of_wrappers.store(true);
  return target;
}

void leave_lookups_alone(AddressRange range) {
  left_alone_begin.store(range.begin);
  left_alone_end.store(range.end);
}

bool are_lookups_left_alone(const void* caller) {
  const std::uintptr_t end = left_alone_end.load();
  return end != 0 && AddressRange{left_alone_begin.load(), end}.contains(caller);
}

void* wrapped_by(const void* wrapper) {
  for (const Wrappers& row : all_wrappers()) {
    for (int slot = 0; slot < kWrapperSlots; ++slot) {
      if (row.in_slot(slot) == wrapper) return row.entry->wrapped[slot].load();
    }
  }
  return nullptr;
}

void forget_unloaded_bindings() {
  for (EntryPoint& entry : entry_points()) {
    for (std::atomic<BoundCaller*>& head : entry.bound) {
      for (const BoundCaller* known = head.load(); known != nullptr; known = known->next.load()) {
        if (!is_loaded(known->target) ||
            !is_loaded(reinterpret_cast<const void*>(known->callers.begin))) {
          unlink_caller(head, known);
        }
      }
    }
    for (std::atomic<void*>& slot : entry.wrapped) {
      void* target = slot.load();
      if (target != nullptr && !is_loaded(target)) slot.compare_exchange_strong(target, nullptr);
    }
  }
}

}  // namespace gpuopt::loader
