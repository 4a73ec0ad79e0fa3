#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>

#include "interpose/api/cupti/device_times.hpp"

namespace gpuopt::cupti {

// What differs between timing the calls that we hook and being injected by the driver.
class Client {
 public:
  virtual std::span<const CUpti_ActivityKind> more_kinds() const { return {}; }
  virtual CUptiResult enable_callbacks(const Library& library, CUpti_SubscriberHandle us) = 0;
  virtual void on_driver_call(CUpti_CallbackId id, const CUpti_CallbackData& call) = 0;
  // Outside any callback of CUPTI's, so the driver may be called.
  virtual void before_flush() {}
  // These two are called by one thread at a time. False leaves the activity out.
  virtual std::uint8_t device_index(record::Session& session, std::uint32_t ordinal) = 0;
  virtual bool on_activity(record::Thread& thread, const Activity& activity,
                           std::uint8_t device) = 0;

 protected:
  ~Client() = default;
};

// Our one session with CUPTI in this process. Once stopped, it never starts again.
class Tracer {
 public:
  // Only the first call does anything.
  std::optional<Obstacle> start(Client& client);

  // The program is about to call `function`, in any copy of CUPTI, to profile itself.
  static void give_way(const void* function);

 private:
  enum class Stage : std::uint8_t { kUnused, kStarting, kTracing, kStopped };
  class Turn;

  std::optional<Obstacle> attach();
  void detach();
  void flush(std::uint32_t flags);
  void stop(const Obstacle& obstacle, bool finalizes);
  void take(std::uint8_t* buffer, std::size_t bytes);
  void end_records();

  static void on_callback(void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*);
  static void lend_buffer(std::uint8_t** buffer, std::size_t* bytes, std::size_t* most_records);
  static void take_back(CUcontext, std::uint32_t, std::uint8_t* buffer, std::size_t,
                        std::size_t valid_bytes);
  static void* flush_as_time_passes(void*);
  static void flush_at_exit();

  Library library_;
  Client* client_ = nullptr;
  CUpti_SubscriberHandle subscriber_ = nullptr;
  std::atomic<Stage> stage_ = Stage::kUnused;
  std::atomic<bool> is_taken_ = false;  // by a Turn
  std::atomic<int> buffers_lent_ = 0;
  std::atomic<bool> has_overflowed_ = false;

  std::mutex records_mutex_;
  DeviceTimes times_;
};

// Counts the obstacle, and says that events take over.
void report(const Obstacle& obstacle);

}  // namespace gpuopt::cupti
