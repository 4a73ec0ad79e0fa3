#include "analysis/replay/contents.hpp"

namespace gpuopt::replay {
namespace {

constexpr std::size_t kRemembered = 4096;

}  // namespace

void Contents::mark_repeats(Window& window) {
  std::vector<std::pair<Op*, std::uint64_t>> suspects;
  for (Op& op : window.copies) {
    if (!op.crosses_link() || op.word_count == 0) continue;
    const std::uint64_t position = earlier_ops_ + window.index_of(op) + 1;
    seen_.resize(kRemembered);
    const std::span<const std::uint64_t> words = window.words_of(op);
    Seen now{words[0], std::nullopt, op.is_download(), op.device, position};
    if (words.size() > 1) now.hash = words[1];
    Seen& before = seen_[now.fingerprint % kRemembered];
    const bool matches =
        before.position != 0 && before.fingerprint == now.fingerprint && before.device == op.device;
    if (matches && op.is_upload()) {
      op.repeat = before.was_download ? Repeat::kRoundTrip : Repeat::kDuplicate;
      suspects.emplace_back(&op, timeline::minus_or_zero(before.position, earlier_ops_));
      if (now.hash && before.hash) {
        Proof& proof = proofs_[op.site];
        (*now.hash == *before.hash ? proof.confirmed : proof.refuted) = true;
      }
    }
    if (matches && !now.hash) now.hash = before.hash;
    before = now;
  }
  earlier_ops_ += window.ops.size();
  for (const auto& [op, earlier] : suspects) {
    const Proof proof = proofs_[op->site];
    if (!proof.confirmed || proof.refuted) op->repeat = Repeat::kNo;
    if (op->repeat == Repeat::kRoundTrip) op->source = earlier;
  }
}

}  // namespace gpuopt::replay
