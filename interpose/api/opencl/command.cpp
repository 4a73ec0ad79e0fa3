#include "interpose/api/opencl/command.hpp"

#include <algorithm>

#include "interpose/api/opencl/event_calls.hpp"
#include "interpose/api/opencl/kernel_facts.hpp"
#include "interpose/api/opencl/own_events.hpp"
#include "interpose/api/opencl/samples.hpp"

namespace gpuopt::api::opencl {
namespace {

constexpr Device kUnknownDevice;

}  // namespace

Command::Command(record::Call& call, cl_command_queue handle)
    : call_(call),
      handle_(handle),
      queue_(table<Queue>().find(handle)),
      earlier_(queue_ ? queue_->latest_submitted() : 0) {
  pay_debt_of_other_queues(handle);
}

Command::~Command() {
  if (programs_event_ != nullptr) mark_event(call_, handle_, device().index, &programs_event_);
  if (own_event_ != nullptr) {
    add_sample(call_, queue_, own_event_, false);
  } else if (is_sampled_ && programs_event_ != nullptr) {
    add_sample(call_, queue_, programs_event_, true);
  }
  if (call_.has_flags(protocol::call_flags::kBlocking)) {
    const bool has_waited = call_.record().transfer.direction == protocol::Direction::kDeviceToHost;
    collect_samples(call_, has_waited ? queue_.get() : nullptr);
  }
}

void Command::consider_timing(std::uint64_t bytes) {
  const std::uint64_t way = kernel_name_ != nullptr ? kernel_name_->key : call_.id();
  is_sampled_ = queue_ && wants_sample(call_, *queue_, record::kind_of_transfer(way, bytes));
}

// The sizes are read only where the runtime is sure to read them too.
void Command::consider_timing(cl_uint dimensions, const size_t* global) {
  if (!queue_ || kernel_name_ == nullptr || global == nullptr || dimensions > 3) return;
  std::uint64_t items = 1;
  for (const size_t side : std::span(global, dimensions)) items *= side;
  is_sampled_ = wants_sample(call_, *queue_, record::kind_of_launch(kernel_name_->key, items));
}

void Command::accepted(const cl_event* event) {
  mark_wait_list(call_, handle_, device().index, given_wait_list_.first, given_wait_list_.second);
  if (event != nullptr && event != &own_event_) programs_event_ = *event;
}

std::uint64_t Command::address_in_block(const void* memory) const {
  const auto view = std::ranges::find(views_, memory, &decltype(views_)::value_type::first);
  return address_of(view != views_.end() ? view->second : memory);
}

void Command::mark(record::MarkKind kind, const void* memory, std::uint64_t bytes) {
  record::mark(call_, {kind, device().index, address_of(handle_), address_in_block(memory), bytes});
}

void Command::transfers_host_memory(bool blocking) {
  if (!defers_writes()) return;
  if (!blocking) {
    unfinished_.emplace(queue_);
  } else if (queue_ && queue_->in_order) {
    transfers_ahead_ = transfers_submitted();
  }
}

const Device& Command::device() const {
  return queue_ ? queue_->device : kUnknownDevice;
}

void Command::inspect(cl_mem handle) {
  const BufferPointer buffer = table<Buffer>().find(handle);
  if (buffer && buffer->owner != handle) views_.emplace_back(handle, buffer->owner);
  if (buffer && buffer->watched) use(buffer);
}

void Command::inspect(cl_kernel handle) {
  const std::shared_ptr<Kernel> kernel = table<Kernel>().find(handle);
  if (!kernel) return;
  kernel_name_ = kernel->name;
  knows_addresses_ = record::keeps_timeline();
  std::unique_lock lock(kernel->mutex);
  for (std::size_t index = 0; index < kernel->arguments.size(); ++index) {
    local_bytes_ += kernel->arguments[index].local_bytes;
    const void* memory = kernel->arguments[index].memory;
    if (memory != nullptr) addresses_.add(address_of(memory));
    if (const BufferPointer buffer = kernel->arguments[index].buffer) {
      lock.unlock();
      use(buffer);
      lock.lock();
    }
  }
  lock.unlock();
  report_kernel(call_, device(), handle, kernel_name_, local_bytes_);
}

// Noted before the real call, since the command may end, and a callback release the buffer, before
// that call returns.
void Command::use(const BufferPointer& buffer) {
  give_back_if_held(call_.thread(), buffer);
  Context& context = *buffer->context;
  const bool can_follow = queue_ && queue_->context == buffer->context;
  if (can_follow && number_ == 0) {
    ++queue_->being_submitted;
    number_ = ++queue_->started;
  }
  EventsPointer preparation;
  {
    const std::lock_guard lock(context.mutex);
    if (buffer->state != Buffer::State::kLive) return;
    buffer->used = true;
    preparation = buffer->preparation;
    if (!can_follow) {
      buffer->barred = protocol::Counter::kPoolUntracked;
    } else if (const auto known = std::ranges::find(buffer->uses, queue_, &QueueUse::queue);
               known != buffer->uses.end()) {
      known->command = std::max(known->command, number_);
    } else {
      std::erase_if(buffer->uses,
                    [](const QueueUse& use) { return use.command <= use.queue->finished.load(); });
      buffer->uses.push_back({queue_, number_});
    }
  }
  if (!preparation) return;
  if (preparation->progress() != OwnEvents::Progress::kComplete) {
    // The runtime is about to refuse a queue of another context, and must say so in its own words.
    const bool is_foreign = queue_ && queue_->context->handle != context.handle;
    if (!is_foreign) preparations_.push_back(std::move(preparation));
    return;
  }
  const std::lock_guard lock(context.mutex);
  if (buffer->preparation == preparation) buffer->preparation.reset();
}

void Command::extend_wait_list(cl_uint& count, const cl_event*& list) {
  if ((count == 0) != (list == nullptr)) return;  // the runtime must see the mistake
  wait_list_.assign(list, list + count);
  for (const EventsPointer& preparation : preparations_) {
    wait_list_.insert(wait_list_.end(), preparation->events().begin(), preparation->events().end());
  }
  count = wait_list_.size();
  list = wait_list_.data();
}

std::pair<cl_uint, const cl_event*> Command::mirrors_wait_list() {
  auto [count, list] = given_wait_list_;
  if (!preparations_.empty()) extend_wait_list(count, list);
  return {count, list};
}

void Command::follow(std::shared_ptr<Mirror> mirror) {
  preparations_.push_back(mirror->read);
  mirror_ = std::move(mirror);
}

void Command::note_blocking() {
  call_.add_flags(protocol::call_flags::kBlocking);
  if (queue_ && queue_->in_order) {
    queue_->note_finished(number_ == earlier_ + 1 ? number_ : earlier_);
  }
}

void Command::copied(const void* destination, const void* source, std::uint64_t bytes,
                     protocol::Direction direction, bool blocking) {
  if (blocking) note_blocking();
  call_.copied({address_in_block(destination), address_in_block(source), bytes, direction},
               device().index, address_of(handle_));
  if (blocking) settle_mirrors(call_);
  const bool is_host_copy = direction == protocol::Direction::kHostToDevice ||
                            direction == protocol::Direction::kDeviceToHost;
  if (is_host_copy && counts_overlap_ && call_.thread().session.segment().overlap_enabled != 0) {
    call_.count(device().shares_host_memory ? protocol::Counter::kOverlapSharedMemory
                                            : protocol::Counter::kOverlapOpenCl);
  }
}

void Command::filled(const void* destination, std::uint64_t bytes) {
  call_.filled(address_in_block(destination), bytes, device().index, address_of(handle_));
}

void Command::launched(record::LaunchShape shape) {
  shape.shared_bytes = local_bytes_;
  if (queue_) queue_->may_be_busy.store(true, std::memory_order_relaxed);
  if (knows_addresses_) addresses_.emit(call_);
  call_.launched(kernel_name_, shape, device().index, address_of(handle_));
}

}  // namespace gpuopt::api::opencl
