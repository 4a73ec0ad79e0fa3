// Every dlsym comes here, so sanitized builds leave this file as it is; see cmake/Sanitizers.cmake.

#include "interpose/loader/entry_point.hpp"

namespace gpuopt::loader {
namespace {

// Not strcmp: see gpuopt_route_dlsym.
bool is_same_text(const char* left, const char* right) {
  for (; *left == *right; ++left, ++right) {
    if (*left == '\0') return true;
  }
  return false;
}

}  // namespace

EntryPoint* find_entry_point(const char* symbol) {
  // Every vendor's names start "cu", "cl", "hip", "nccl" or "_"; other look-ups need no search.
  if (symbol == nullptr) return nullptr;
  const char first = symbol[0];
  if (first != 'c' && first != 'h' && first != 'n' && first != '_') return nullptr;
  for (EntryPoint& entry : entry_points()) {
    if (is_same_text(entry.symbol, symbol)) return &entry;
  }
  return nullptr;
}

}  // namespace gpuopt::loader
