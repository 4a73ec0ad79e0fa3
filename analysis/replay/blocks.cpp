#include "analysis/replay/blocks.hpp"

namespace gpuopt::replay {
namespace {

using protocol::MemoryKind;

constexpr std::size_t kMaxLiveBlocks = 65536;
constexpr std::size_t kMaxLifetimes = 16384;
constexpr std::size_t kMaxSizes = 4096;

}  // namespace

inline Blocks::Block* Blocks::find(std::uint64_t address) {
  return found_.get({0, address}, [&]() -> Block* {
    auto found = live_.upper_bound(address);
    if (found == live_.begin()) return nullptr;
    --found;
    return address - found->first < found->second.extent ? &found->second : nullptr;
  });
}

void Blocks::allocate(Op& op) {
  found_.forget();
  if (const auto earlier = freed_.find({op.site, op.amount});
      earlier != freed_.end() && earlier->second != 0) {
    --earlier->second;
    op.repeat = Repeat::kSize;
  }
  saw_host_visible_ |= op.memory != MemoryKind::kDevice;
  // A block goes unannounced with its context.
  if (const auto stale = live_.extract(op.object)) end(stale.mapped(), op.start);
  if (live_.size() == kMaxLiveBlocks) return;
  Block block{
      .use = {.id = next_id_++,
              .site = op.site,
              .bytes = op.amount,
              .kind = op.memory,
              .is_first = true,
              .is_recycled = op.repeat == Repeat::kSize && !op.has(protocol::call_flags::kPooled),
              .must_migrate = op.memory == MemoryKind::kManaged},
      .extent = op.is_opencl || op.is_blind ? 1 : op.amount,
      .blind_launches_before = blind_launches_,
      .repeat = op.repeat};
  if (op.memory == MemoryKind::kDevice && lifetimes_.size() < kMaxLifetimes) {
    block.use.lifetime = static_cast<std::uint32_t>(lifetimes_.size());
    lifetimes_.push_back({.site = op.site,
                          .bytes = op.amount,
                          .allocated = op.end,
                          .host_cost = op.end - op.start,
                          .is_blind = op.is_blind});
  }
  live_.emplace(op.object, block);
}

void Blocks::end(const Block& block, Nanos time) {
  if (!block.use.lifetime) return;
  Lifetime& lifetime = lifetimes_[*block.use.lifetime];
  lifetime.freed = time;
  lifetime.is_blind |= blind_launches_ != block.blind_launches_before;
}

void Blocks::release(Op& op) {
  found_.forget();
  if (freed_.size() == kMaxSizes) freed_.clear();
  ++freed_[{op.site, op.amount}];
  const auto node = live_.extract(op.object);
  if (!node) return;
  op.repeat = node.mapped().repeat;
  end(node.mapped(), op.start);
}

inline void Blocks::name(std::uint64_t address, const Op& op, std::size_t first, Window& window) {
  Block* block = find(address);
  if (block == nullptr) return;
  const auto is_same = [&](const BlockUse& use) { return use.id == block->use.id; };
  if (std::ranges::any_of(std::span(window.blocks).subspan(first), is_same)) return;
  window.blocks.push_back(block->use);
  if (block->use.is_first) {
    block->use.is_first = false;
    window.first_uses_recycled_block |= block->use.is_recycled;
  }
  if (block->use.must_migrate && op.kind == Kind::kLaunch) block->use.must_migrate = false;
}

void Blocks::note_uses(const Window& window) {
  for (const Op& op : window.work) {
    for (const BlockUse& use : window.blocks_of(op)) {
      if (!use.lifetime) continue;
      Lifetime& lifetime = lifetimes_[*use.lifetime];
      if (lifetime.first_use == 0) lifetime.first_use = op.start;
      lifetime.last_use = std::max({lifetime.last_use, op.end, op.device_end});
    }
  }
}

void Blocks::resolve(Window& window) {
  window.blocks.clear();
  window.first_uses_recycled_block = false;
  const auto on_mark = [&](const Mark& mark) {
    if (mark.kind != Mark::Kind::kPrefetch && mark.kind != Mark::Kind::kEscape) return;
    if (Block* block = find(mark.object)) {
      if (mark.kind == Mark::Kind::kPrefetch) block->use.must_migrate = false;
      if (block->use.lifetime) lifetimes_[*block->use.lifetime].is_blind = true;
    }
  };
  walk(window, on_mark, [&](Op& op) {
    const std::size_t first = window.blocks.size();
    if (op.kind == Kind::kLaunch) {
      if (op.is_blind) ++blind_launches_;
      for (const std::uint64_t word : window.words_of(op)) name(word, op, first, window);
    } else if (op.uses_device()) {
      if (!op.is_download()) name(op.object, op, first, window);
      if (op.kind == Kind::kCopy && !op.is_upload()) name(op.source, op, first, window);
    } else if (op.kind == Kind::kAllocate) {
      allocate(op);
    } else if (op.kind == Kind::kFree) {
      release(op);
    }
    op.first_word = static_cast<std::uint32_t>(first);
    op.word_count = static_cast<std::uint8_t>(window.blocks.size() - first);
  });
  window.has_host_visible_blocks = saw_host_visible_;
}

std::span<const Lifetime> Blocks::end_all(Nanos end_time) {
  for (const auto& [address, block] : live_) end(block, end_time);
  return lifetimes_;
}

std::uint64_t peak_of(std::span<const Lifetime> lifetimes) {
  std::vector<std::pair<Nanos, double>> changes;
  for (const Lifetime& block : lifetimes) {
    if (block.freed <= block.allocated) continue;
    changes.emplace_back(block.allocated, static_cast<double>(block.bytes));
    changes.emplace_back(block.freed, -static_cast<double>(block.bytes));
  }
  std::ranges::sort(changes);
  double held = 0;
  double peak = 0;
  for (const auto& [time, bytes] : changes) peak = std::max(peak, held += bytes);
  return whole(peak);
}

}  // namespace gpuopt::replay
