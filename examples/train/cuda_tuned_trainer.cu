// The same training as someone would tune it by hand: stream-ordered allocations, and pinned memory
// for every copy. The caller needs each step's scores, so there is one wait in a step.

#include <algorithm>

#include "examples/check_cuda.hpp"
#include "examples/stream_ordered.hpp"
#include "examples/train/kernels.cu"
#include "examples/train/trainer.hpp"

namespace examples::train {
namespace {

class TunedTrainer final : public Trainer {
 public:
  explicit TunedTrainer(const Weights& weights) : width_(weights.width) {
    keep_stream_ordered_memory();
    CHECK_CUDA(cudaStreamCreate(&stream_));
    hidden_layer_ = upload(weights.hidden, weights.hidden.data());
    output_layer_ = upload(weights.output, weights.output.data());
    CHECK_CUDA(cudaStreamSynchronize(stream_));
  }

  ~TunedTrainer() override {
    cudaFree(output_layer_);
    cudaFree(hidden_layer_);
    cudaFreeHost(pinned_);
    cudaStreamDestroy(stream_);
  }

  // Every batch must be of one size.
  std::vector<Score> step(const Batch& batch, float learning_rate) override {
    const int samples = static_cast<int>(batch.labels.size());
    const size_t hidden_size = batch.labels.size() * width_;
    const size_t logits_size = batch.labels.size() * kClasses;
    if (pinned_ == nullptr)
      CHECK_CUDA(cudaMallocHost(&pinned_, sizeof(float) * samples * (kFeatures + 3)));
    auto* host_labels = reinterpret_cast<int*>(std::ranges::copy(batch.features, pinned_).out);
    auto* host_scores = reinterpret_cast<Score*>(std::ranges::copy(batch.labels, host_labels).out);

    float* features = upload(batch.features, pinned_);
    int* labels = upload(batch.labels, host_labels);
    float* hidden = allocate<float>(hidden_size);
    float* gradient = allocate<float>(hidden_size);
    float* logits = allocate<float>(logits_size);
    float* scores = allocate<float>(size_t{2} * samples);

    launch(forward, hidden_size, features, hidden_layer_, hidden, samples, kFeatures, width_, 1);
    launch(forward, logits_size, hidden, output_layer_, logits, samples, width_, kClasses, 0);
    launch(score, samples, logits, labels, scores, samples, kClasses);
    launch(backward, hidden_size, hidden, output_layer_, logits, gradient, samples, width_,
           kClasses);
    launch(descend, layer_size(width_, kClasses), hidden, logits, output_layer_, samples, width_,
           kClasses, learning_rate);
    launch(descend, layer_size(kFeatures, width_), features, gradient, hidden_layer_, samples,
           kFeatures, width_, learning_rate);
    CHECK_CUDA(cudaGetLastError());

    CHECK_CUDA(cudaMemcpyAsync(host_scores, scores, sizeof(Score) * samples, cudaMemcpyDeviceToHost,
                               stream_));
    for (void* block :
         std::initializer_list<void*>{scores, logits, gradient, hidden, labels, features})
      CHECK_CUDA(cudaFreeAsync(block, stream_));
    CHECK_CUDA(cudaStreamSynchronize(stream_));
    return {host_scores, host_scores + samples};
  }

  Weights download_weights() override {
    Weights weights(width_);
    CHECK_CUDA(cudaMemcpy(weights.hidden.data(), hidden_layer_, bytes_of(weights.hidden),
                          cudaMemcpyDeviceToHost));
    CHECK_CUDA(cudaMemcpy(weights.output.data(), output_layer_, bytes_of(weights.output),
                          cudaMemcpyDeviceToHost));
    return weights;
  }

 private:
  template <typename T>
  T* allocate(size_t count) {
    T* block = nullptr;
    CHECK_CUDA(cudaMallocAsync(&block, count * sizeof(T), stream_));
    return block;
  }

  template <typename T>
  T* upload(const std::vector<T>& like, const T* source) {
    T* block = allocate<T>(like.size());
    CHECK_CUDA(cudaMemcpyAsync(block, source, bytes_of(like), cudaMemcpyHostToDevice, stream_));
    return block;
  }

  template <typename Kernel, typename... Arguments>
  void launch(Kernel kernel, size_t threads, Arguments... arguments) {
    kernel<<<blocks_for(threads), kBlockSize, 0, stream_>>>(arguments...);
  }

  int width_;
  cudaStream_t stream_ = nullptr;
  float* hidden_layer_ = nullptr;
  float* output_layer_ = nullptr;
  float* pinned_ = nullptr;  // a batch's features and labels, then its scores
};

}  // namespace

std::unique_ptr<Trainer> make_trainer(const Weights& weights) {
  return std::make_unique<TunedTrainer>(weights);
}

}  // namespace examples::train
