// The table of NCCL's calls, which RCCL shares with their names and layouts. They count their
// bytes, and lend their names to the launches that they make. In a group, ncclGroupEnd makes those.

#if __has_include(<nccl.h>)
#include <nccl.h>
#else
#include <rccl/rccl.h>
#endif

#include <type_traits>

#include "interpose/api/hook.hpp"

namespace gpuopt::collectives {

using enum protocol::Counter;

constexpr std::uint64_t bytes_of(ncclDataType_t type) {
  switch (type) {
    case ncclFloat16:
    case ncclBfloat16:
      return 2;
    case ncclInt32:
    case ncclUint32:
    case ncclFloat32:
      return 4;
    case ncclInt64:
    case ncclUint64:
    case ncclFloat64:
      return 8;
    default:  // the 8-bit integers and floats
      return 1;
  }
}

// The count of elements is at kCount, and their type follows it.
template <protocol::Counter kBytes, std::size_t kCount = 2>
struct Moves {
  template <typename... Arguments>
  static void note(record::Call& call, Arguments... arguments) {
    call.count(kBytes, api::argument_at<kCount>(arguments...) *
                           bytes_of(api::argument_at<kCount + 1>(arguments...)));
  }
};

struct NamesOnly {
  template <typename... Arguments>
  static void note(record::Call& /*call*/, Arguments... /*arguments*/) {}
};

struct Api {
  static constexpr record::Layer kLayer = record::Layer::kNaming;

  static bool is_programs_call(const record::Call* outer, std::uint16_t, const void*) {
    return outer == nullptr;
  }

  template <typename Handler, typename... Arguments>
  static ncclResult_t run(record::Call& call, ncclResult_t (*real)(Arguments...),
                          Arguments... arguments) {
    const ncclResult_t status = call.forward(real, arguments...);
    if (status != ncclSuccess && status != ncclInProgress) {
      call.failed(status);
    } else if (call.is_in_this_process()) {
      Handler::note(call, arguments...);
    }
    return status;
  }

  template <typename Result, typename... Arguments>
  static ncclResult_t without_library(Arguments...) {
    return ncclSystemError;
  }
};

// For a call that older headers lack, and that has the type of another.
#define CALL_LIKE(name, model, ...)  \
  using name##Handler = __VA_ARGS__; \
  GPUOPT_HOOK(row_##name, #name, #name, 1, "", "", Api, name##Handler, decltype(&::model))
#define CALL(name, ...) CALL_LIKE(name, name, __VA_ARGS__)

CALL(ncclCommInitRank, NamesOnly);
CALL(ncclCommInitRankConfig, NamesOnly);
CALL(ncclCommInitAll, NamesOnly);
CALL(ncclCommDestroy, NamesOnly);
CALL(ncclGroupEnd, NamesOnly);

CALL(ncclAllReduce, Moves<kAllReduceBytes>);
CALL(ncclReduce, Moves<kReduceBytes>);
CALL(ncclBroadcast, Moves<kBroadcastBytes>);
CALL(ncclBcast, Moves<kBroadcastBytes, 1>);
CALL(ncclAllGather, Moves<kAllGatherBytes>);
CALL(ncclReduceScatter, Moves<kReduceScatterBytes>);
CALL(ncclSend, Moves<kSendBytes, 1>);
CALL(ncclRecv, Moves<kReceiveBytes, 1>);
CALL_LIKE(ncclAlltoAll, ncclAllGather, Moves<kAllToAllBytes>);
CALL_LIKE(ncclAllToAll, ncclAllGather, Moves<kAllToAllBytes>);  // RCCL's spelling
CALL_LIKE(ncclGather, ncclBroadcast, Moves<kGatherBytes>);
CALL_LIKE(ncclScatter, ncclBroadcast, Moves<kScatterBytes>);

#if NCCL_VERSION_CODE >= 22800
static_assert(std::is_same_v<decltype(ncclAlltoAll), decltype(ncclAllGather)>);
static_assert(std::is_same_v<decltype(ncclGather), decltype(ncclBroadcast)>);
static_assert(std::is_same_v<decltype(ncclScatter), decltype(ncclBroadcast)>);
#endif

}  // namespace gpuopt::collectives
