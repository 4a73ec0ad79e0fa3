#include "interpose/api/opencl/downloads.hpp"

#include <map>

#include "interpose/api/opencl/command.hpp"
#include "interpose/api/opencl/own_events.hpp"
#include "interpose/optimize/upkeep.hpp"

namespace gpuopt::api::opencl {
namespace {

using Progress = OwnEvents::Progress;

// The lock is never held across a call into the runtime, whose callbacks may come back here.
class Mirrors {
 public:
  bool has_room_for(std::uint64_t bytes) {
    const std::lock_guard lock(mutex_);
    return bytes <= record::kMostMirroredBytes && held_bytes_ + bytes <= record::kMostMirroredBytes;
  }

  void add(std::shared_ptr<Mirror> mirror) {
    const std::lock_guard lock(mutex_);
    held_bytes_ += mirror->bytes;
    pending_.emplace(++last_number_, std::move(mirror));
  }

  [[gnu::noinline]] void settle(record::Call& call, bool stops_at_first_pending) {
    std::uint64_t number = 0;
    while (const std::shared_ptr<Mirror> mirror = next_after(number)) {
      const Progress progress = mirror->read->progress();
      if (progress == Progress::kPending && stops_at_first_pending) return;
      if (progress == Progress::kPending) continue;
      const std::lock_guard lock(mutex_);
      if (pending_.erase(number) == 0) continue;
      held_bytes_ -= mirror->bytes;
      if (progress == Progress::kComplete && mirror->is_wanted) {
        record::hash_download(call, address_of(mirror->memory.get()), {mirror->bytes});
      }
    }
  }

 private:
  std::shared_ptr<Mirror> next_after(std::uint64_t& number) {
    const std::lock_guard lock(mutex_);
    const auto next = pending_.upper_bound(number);
    if (next == pending_.end()) return nullptr;
    number = next->first;
    return next->second;
  }

  std::mutex mutex_;
  std::map<std::uint64_t, std::shared_ptr<Mirror>> pending_;
  std::uint64_t last_number_ = 0;
  std::uint64_t held_bytes_ = 0;
};

// enqueue(runtime, queue, memory, the wait list's length, the wait list, event) starts the read.
template <typename Enqueue>
void start_mirror(Command& command, std::uint64_t bytes, Enqueue enqueue) {
  const std::shared_ptr<Queue>& queue = command.queue();
  if (!queue || bytes == 0 || optimize::is_exiting()) return;
  auto& mirrors = loader::per_process<Mirrors>();
  mirrors.settle(command.call(), true);
  if (!mirrors.has_room_for(bytes)) return;
  auto mirror = std::make_shared<Mirror>();
  mirror->memory.reset(std::malloc(bytes));
  mirror->bytes = bytes;
  const auto [count, list] = command.mirrors_wait_list();
  cl_event event = nullptr;
  if (!mirror->memory || enqueue(queue->context->runtime, queue->handle, mirror->memory.get(),
                                 count, list, &event) != CL_SUCCESS) {
    return;
  }
  mirror->read = std::make_shared<OwnEvents>(queue->context, queue);
  mirror->read->add(event);
  command.follow(std::move(mirror));
}

// Its width is 0 when the runtime does not say how large an element is.
record::Extent extent_in(const Runtime& runtime, cl_mem image, const size_t* region) {
  return {query<size_t>(runtime.image_info, image, CL_IMAGE_ELEMENT_SIZE) * region[0], region[1],
          region[2]};
}

}  // namespace

void mirror_buffer(Command& command, cl_mem buffer, cl_bool, size_t offset, size_t bytes) {
  start_mirror(command, bytes, [&](const Runtime& runtime, auto queue, auto... rest) {
    return runtime.read(queue, buffer, CL_FALSE, offset, bytes, rest...);
  });
}

void mirror_rectangle(Command& command, cl_mem buffer, cl_bool, const size_t* origin, const size_t*,
                      const size_t* region, size_t pitch, size_t slice_pitch) {
  if (origin == nullptr || region == nullptr) return;
  const size_t start[3] = {};
  start_mirror(command, region[0] * region[1] * region[2],
               [&](const Runtime& runtime, auto queue, auto... rest) {
                 return runtime.read_rectangle(queue, buffer, CL_FALSE, origin, start, region,
                                               pitch, slice_pitch, 0, 0, rest...);
               });
}

void mirror_image(Command& command, cl_mem image, cl_bool, const size_t* origin,
                  const size_t* region) {
  if (origin == nullptr || region == nullptr || !command.queue() || optimize::is_exiting()) return;
  start_mirror(command, extent_in(command.queue()->context->runtime, image, region).bytes(),
               [&](const Runtime& runtime, auto queue, auto... rest) {
                 return runtime.read_image(queue, image, CL_FALSE, origin, region, 0, 0, rest...);
               });
}

void mirror_buffer_map(Command& command, cl_mem buffer, cl_bool blocking, cl_map_flags flags,
                       size_t offset, size_t bytes) {
  if ((flags & CL_MAP_READ) != 0) mirror_buffer(command, buffer, blocking, offset, bytes);
}

void mirror_image_map(Command& command, cl_mem image, cl_bool blocking, cl_map_flags flags,
                      const size_t* origin, const size_t* region) {
  if ((flags & CL_MAP_READ) != 0) mirror_image(command, image, blocking, origin, region);
}

void keep_until_arrival(std::shared_ptr<Mirror> mirror) {
  loader::per_process<Mirrors>().add(std::move(mirror));
}

void note_download(Command& command, bool blocking, const void* host, const record::Extent& extent,
                   const record::Layout& layout) {
  if (!record::hashes_downloads()) return;
  record::count_download(command.call(), extent.bytes());
  if (blocking) record::hash_download(command.call(), address_of(host), extent, layout);
}

void note_image_download(Command& command, bool blocking, const void* host, cl_mem image,
                         const size_t* region, size_t pitch, size_t slice_pitch) {
  if (!record::hashes_downloads()) return;
  if (optimize::is_exiting()) return record::count_download(command.call(), 0);
  const Runtime& runtime = Runtime::of(command.call());
  record::Extent extent = extent_in(runtime, image, region);
  // There the second coordinate counts images, which lie a slice apart.
  if (query<cl_mem_object_type>(runtime.memory_info, image, CL_MEM_TYPE) ==
      CL_MEM_OBJECT_IMAGE1D_ARRAY) {
    std::swap(extent.height, extent.depth);
  }
  note_download(command, blocking && extent.width != 0, host, extent,
                record::Layout::at(extent, 0, 0, 0, pitch, slice_pitch));
}

void settle_mirrors(record::Call& call) {
  if (auto* mirrors = loader::existing<Mirrors>()) mirrors->settle(call, false);
}

}  // namespace gpuopt::api::opencl
