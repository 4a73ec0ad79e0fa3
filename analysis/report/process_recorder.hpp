#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "analysis/checkpoint/tracker.hpp"
#include "analysis/findings/analyser.hpp"
#include "analysis/kernel/collector.hpp"
#include "analysis/report/job_folder.hpp"
#include "analysis/report/job_recorder.hpp"
#include "analysis/timeline/aggregator.hpp"
#include "analysis/timeline/event_log.hpp"
#include "analysis/timeline/queued_work.hpp"
#include "analysis/timeline/site_resolver.hpp"

namespace gpuopt::report {

// What a job's processes share.
struct JobServices {
  JobFolder folder;
  checkpoint::Tracker checkpoints;
  std::uint64_t record_limit;
  std::string profiles_folder;
  std::function<void(const std::string& message)> on_warning;
  LogHandler on_log;
  timeline::SiteResolver resolver{};
  std::uint64_t records_lost_ns = 0;
};

// Keeps one process's model and its part of the recording.
class ProcessRecorder : private timeline::RecordSink {
 public:
  ProcessRecorder(std::uint64_t id, JobServices& job);
  ProcessRecorder(const ProcessRecorder&) = delete;
  ProcessRecorder& operator=(const ProcessRecorder&) = delete;

  void set_identity(timeline::Identity identity);
  void add_records(std::span<const std::byte> records, std::uint32_t thread);
  void set_snapshot(timeline::Snapshot snapshot);
  void set_site(std::uint32_t number, timeline::Site site);
  void collect_kernels(bool wait) { unsaved_ |= kernels_.collect(wait); }
  void note_checkpoint();
  void end(timeline::Ending ending);

  // Brings the model up to date, and saves it if it has changed. False when the disk lags behind.
  bool flush();

  // Up to date, but with no more of the patterns than the kill impact and the alerts need.
  timeline::ProcessModel outline();

  const timeline::ProcessModel& model() const { return model_; }
  bool made_gpu_calls() const { return made_gpu_calls_; }
  // A launcher makes GPU calls too, to count the devices.
  bool has_given_work() const {
    return !model_.patterns.launches.empty() || !model_.patterns.allocations.empty();
  }
  // Whether it belongs in the report and the recording.
  bool listed() const {
    return model_.identity.root || made_gpu_calls_ || model_.wrote_checkpoint ||
           model_.ending.kind == timeline::EndKind::kUnseen;
  }

 private:
  void on_call(const protocol::CallRecord& call) override;
  void on_site(std::uint64_t key, std::span<const std::uint64_t> return_addresses) override;
  void on_module(timeline::Module module) override;
  void on_kernel(std::uint64_t key, const std::string& symbol) override;
  void on_file(timeline::FileEvent event) override;
  void on_log(protocol::LogLevel level, std::string text) override;
  bool on_other(protocol::RecordType type, std::span<const std::byte> record) override;

  findings::Analyser& analyser() {
    if (!analyser_) analyser_ = std::make_unique<findings::Analyser>(model_);
    return *analyser_;
  }
  void apply_profiles();
  void update_totals();
  void write_events();
  void forget_unused_calls();

  JobServices& job_;
  timeline::ProcessModel model_;
  std::unique_ptr<timeline::Aggregator> aggregator_;  // released at the end
  std::unique_ptr<findings::Analyser> analyser_;      // likewise, and made on first use
  kernel::Collector kernels_{model_};
  timeline::Snapshot snapshot_;
  timeline::QueueTally queues_;
  timeline::EventEncoder events_;
  timeline::EventLog log_;
  std::size_t calibrated_ = 0;  // of the devices' facts, those for which a profile was sought
  std::uint32_t thread_ = 0;    // whose records are being added
  bool made_gpu_calls_ = false;
  bool unsaved_ = true;
};

}  // namespace gpuopt::report
