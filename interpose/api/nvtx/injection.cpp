// The functions that we put into each copy of NVTX. They return what NVTX does without a tool,
// since programs act on it: some annotate in detail once they get a domain. Only --timing cupti,
// which asks for a profiler, hands out ids and handles.

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <atomic>
#include <cstring>
#include <type_traits>

#include "interpose/api/nvtx/ranges.hpp"
#include "interpose/loader/errno_guard.hpp"
#include "interpose/loader/settings.hpp"
#include "interpose/record/kernel_name.hpp"

namespace gpuopt::nvtx {
namespace {

using Attributes = const nvtxEventAttributes_t*;
using Interned = const record::KernelName*;

constinit std::atomic<Interned> domains[kDomains];

bool gives_handles() {
  return loader::settings().timing == protocol::Timing::kCupti;
}

// A name in any of NVTX's forms, as UTF-8. Null when there is none.
class Name {
 public:
  explicit Name(const char* text) : text_(text) {}
  explicit Name(const wchar_t* text) { convert(text); }
  explicit Name(Attributes event) {
    if (event == nullptr || event->size < sizeof *event) return;
    if (event->messageType == NVTX_MESSAGE_TYPE_ASCII) {
      text_ = event->message.ascii;
    } else if (event->messageType == NVTX_MESSAGE_TYPE_UNICODE) {
      convert(event->message.unicode);
    } else if (event->messageType == NVTX_MESSAGE_TYPE_REGISTERED && gives_handles() &&
               event->message.registered != nullptr) {
      text_ = reinterpret_cast<Interned>(event->message.registered)->text.c_str();
    }
  }
  Name(const Name&) = delete;
  Name& operator=(const Name&) = delete;

  const char* text() const { return text_; }

 private:
  void convert(const wchar_t* wide) {
    if (wide == nullptr) return;
    char* out = converted_;
    for (; *wide != 0 && out + 4 < std::end(converted_); ++wide) {
      auto point = static_cast<char32_t>(*wide);
      if (point > 0x10ffff) point = 0xfffd;
      const int more = int{point >= 0x80} + int{point >= 0x800} + int{point >= 0x10000};
      constexpr unsigned kLead[] = {0, 0xc0, 0xe0, 0xf0};
      *out++ = static_cast<char>(kLead[more] | point >> (6 * more));
      for (int left = more - 1; left >= 0; --left) {
        *out++ = static_cast<char>(0x80 | (point >> (6 * left) & 0x3f));
      }
    }
    *out = '\0';
    text_ = converted_;
  }

  const char* text_ = nullptr;
  char converted_[260];
};

unsigned number_of(nvtxDomainHandle_t domain) {
  return reinterpret_cast<std::uintptr_t>(domain) % kDomains;
}

template <typename Text>
int push_in(nvtxDomainHandle_t domain, Text text) {
  push(number_of(domain), wants_ranges() ? Name(text).text() : nullptr);
  return NVTX_NO_PUSH_POP_TRACKING;
}

int pop_in(nvtxDomainHandle_t domain) {
  pop(number_of(domain));
  return NVTX_NO_PUSH_POP_TRACKING;
}

template <typename Text>
nvtxRangeId_t start_in(nvtxDomainHandle_t, Text text) {
  const Name name(wants_ranges() ? text : nullptr);
  if (gives_handles()) return start(name.text());
  start_without_id(name.text());
  return 0;
}

void end_in(nvtxDomainHandle_t, nvtxRangeId_t id) {
  if (gives_handles()) {
    end(id);
  } else {
    end_latest();
  }
}

// The same function, for the default domain.
template <auto kFunction, typename... Arguments>
auto by_default(Arguments... arguments) {
  return kFunction(nullptr, arguments...);
}

template <typename Text>
Interned intern(Text text) {
  const loader::ErrnoGuard errno_guard;
  const Name name(text);
  return name.text() != nullptr ? &record::KernelName::intern(name.text()) : nullptr;
}

template <typename Text>
nvtxStringHandle_t register_string(nvtxDomainHandle_t, Text text) {
  return reinterpret_cast<nvtxStringHandle_t>(const_cast<record::KernelName*>(intern(text)));
}

// Domains beyond kDomains share the default one's stack.
template <typename Text>
nvtxDomainHandle_t create_domain(Text text) {
  const Interned name = intern(text);
  for (std::uintptr_t number = 1; name != nullptr && number < kDomains; ++number) {
    Interned held = nullptr;
    if (domains[number].compare_exchange_strong(held, name) || held == name) {
      return reinterpret_cast<nvtxDomainHandle_t>(number);
    }
  }
  return nullptr;
}

// One of NVTX's tables of function pointers. An older copy's is shorter.
class Table {
 public:
  Table(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
    if (callbacks.GetModuleFunctionTable(module, &slots_, &size_) == 0) size_ = 0;
  }

  template <typename Function>
  void set(unsigned index, std::type_identity_t<Function> function) const {
    if (index < size_ && slots_[index] != nullptr) {
      std::memcpy(slots_[index], &function, sizeof function);
    }
  }

 private:
  NvtxFunctionTable slots_ = nullptr;
  unsigned size_ = 0;
};

void attach(const NvtxExportTableCallbacks& callbacks) {
  const Table CORE(callbacks, NVTX_CB_MODULE_CORE);
  const Table CORE2(callbacks, NVTX_CB_MODULE_CORE2);
#define SET(table, name, ...) \
  table.set<nvtx##name##_impl_fntype>(NVTX_CBID_##table##_##name, __VA_ARGS__)
  SET(CORE, RangePushA, by_default<push_in<const char*>, const char*>);
  SET(CORE, RangePushW, by_default<push_in<const wchar_t*>, const wchar_t*>);
  SET(CORE, RangePushEx, by_default<push_in<Attributes>, Attributes>);
  SET(CORE, RangePop, by_default<pop_in>);
  SET(CORE, RangeStartA, by_default<start_in<const char*>, const char*>);
  SET(CORE, RangeStartW, by_default<start_in<const wchar_t*>, const wchar_t*>);
  SET(CORE, RangeStartEx, by_default<start_in<Attributes>, Attributes>);
  SET(CORE, RangeEnd, by_default<end_in, nvtxRangeId_t>);
  SET(CORE2, DomainRangePushEx, push_in<Attributes>);
  SET(CORE2, DomainRangePop, pop_in);
  SET(CORE2, DomainRangeStartEx, start_in<Attributes>);
  SET(CORE2, DomainRangeEnd, end_in);
  if (!gives_handles()) return;
  SET(CORE2, DomainCreateA, create_domain<const char*>);
  SET(CORE2, DomainCreateW, create_domain<const wchar_t*>);
  SET(CORE2, DomainRegisterStringA, register_string<const char*>);
  SET(CORE2, DomainRegisterStringW, register_string<const wchar_t*>);
#undef SET
}

}  // namespace
}  // namespace gpuopt::nvtx

// 0 makes NVTX do nothing, as without a tool.
extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtx2(
    NvtxGetExportTableFunc_t export_table) {
  using namespace gpuopt;
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr || callbacks->struct_size < sizeof *callbacks ||
      loader::settings().mode == protocol::Mode::kOff ||
      loader::settings().timing == protocol::Timing::kOff) {
    return 0;
  }
  nvtx::attach(*callbacks);
  return 1;
}

// NVTX's extensions ask the same library. Not finding this would leave an error for dlerror.
extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtxExtension(void*) {
  return 0;
}
