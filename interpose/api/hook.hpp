#pragma once

// Turns a row of a table of calls into its exports, its wrappers and its EntryPoint.
//
// An Api says what all of its calls share:
//   static constexpr record::Layer kLayer;
//   static bool is_programs_call(const Call* outer, std::uint16_t id, const void* target);
//       false for a call that the vendor's own stack makes while it serves outer
//   template <class Handler, class R, class... A> static R run(Call&, R (*real)(A...), A...);
//       calls the handler, and tells Call when the result is a failure
//   template <class R, class... A> static R without_library(A...);
//       the answer when a weak reference reaches us and no library defines the function
// An Api whose calls are too cheap to be worth recording has, in place of the first three:
//   template <class Handler, class R, class... A> static R pass(R (*real)(A...), A...);

#include <array>
#include <utility>

#include "interpose/loader/entry_point.hpp"
#include "interpose/loader/thunks.hpp"
#include "interpose/record/call.hpp"

namespace gpuopt::api {

template <typename Api, typename Handler, typename Function>
struct Hook;

template <typename Api, typename Handler, typename Result, typename... Arguments>
struct Hook<Api, Handler, Result (*)(Arguments...)> {
  using Function = Result (*)(Arguments...);

  [[gnu::noinline]] static Result dispatch(const loader::EntryPoint& entry, void* target,
                                           Arguments... arguments) {
    if (target == nullptr) [[unlikely]]
      return Api::template without_library<Result>(arguments...);
    const auto real = reinterpret_cast<Function>(target);
    if constexpr (!requires { Api::kLayer; }) {
      return Api::template pass<Handler>(real, arguments...);
    } else {
      record::Thread* thread = record::Thread::current();
      if (thread == nullptr || thread->in_own_call ||
          !Api::is_programs_call(record::Call::enclosing(*thread, __builtin_frame_address(0)),
                                 entry.id(), target)) {
        return real(arguments...);
      }
      record::Call call(*thread, entry.id(), Api::kLayer, target);
      return Api::template run<Handler>(call, real, arguments...);
    }
  }

  template <loader::EntryPoint& kEntry, int kIndex>
  static Result exported(Arguments... arguments) {
    return dispatch(kEntry, kEntry.target_for(kIndex, __builtin_return_address(0)), arguments...);
  }

  template <loader::EntryPoint& kEntry, int kSlot>
  static Result wrapper(Arguments... arguments) {
    return dispatch(kEntry, kEntry.wrapped[kSlot].load(std::memory_order_relaxed), arguments...);
  }

  template <loader::EntryPoint& kEntry, int... kIndices>
  static constexpr auto exports(std::integer_sequence<int, kIndices...>) {
    return std::array<Function, sizeof...(kIndices)>{&exported<kEntry, kIndices>...};
  }

  template <loader::EntryPoint& kEntry>
  static void* wrapper_in(int slot) {
    static_assert(loader::kWrapperSlots == 3);
    return reinterpret_cast<void*>(slot == 0   ? &wrapper<kEntry, 0>
                                   : slot == 1 ? &wrapper<kEntry, 1>
                                               : &wrapper<kEntry, 2>);
  }
};

// The argument at a position, for handlers that serve several signatures.
template <std::size_t kPosition, typename First, typename... Rest>
constexpr auto argument_at(First first, Rest... rest) {
  if constexpr (kPosition == 0) {
    return first;
  } else {
    return argument_at<kPosition - 1>(rest...);
  }
}

}  // namespace gpuopt::api

// The export's version is not the default one, which hides it from dlsym.
#define GPUOPT_EXPORT(row, symbol, index, version)                                     \
  GPUOPT_JUMP_THUNK("gpuopt_export" #index "_" symbol, "gpuopt_entries_" #row, index); \
  asm(".symver gpuopt_export" #index "_" symbol ", " symbol "@" version)

// row is a unique identifier; symbol and name are strings; the last arguments are Hook's.
// Each version that is not empty needs its own GPUOPT_EXPORT.
// Everything is initialised at compile time: a library's constructor may call before ours has run.
#define GPUOPT_HOOK(row, symbol, name, count, version1, version2, ...)                          \
  __attribute__((section("gpuopt_calls"), used,                                                 \
                 aligned(8))) constinit ::gpuopt::loader::EntryPoint row{                       \
      symbol, name, {"", version1, version2}};                                                  \
  __attribute__((section("gpuopt_wrappers"), used,                                              \
                 aligned(8))) constinit ::gpuopt::loader::Wrappers wrappers_##row{              \
      &row, &::gpuopt::api::Hook<__VA_ARGS__>::wrapper_in<row>};                                \
  extern "C" __attribute__((visibility("hidden"), used,                                         \
                            aligned(8))) constinit const auto gpuopt_entries_##row =            \
      ::gpuopt::api::Hook<__VA_ARGS__>::exports<row>(std::make_integer_sequence<int, count>()); \
  GPUOPT_EXPORT(row, symbol, 0, "UNVERSIONED")
