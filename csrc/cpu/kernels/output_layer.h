// The output layer of a search. Its product is most of the work, so where the processor multiplies 16-bit integers
// twice as fast as floats, it gives estimates with a bound on their error. Every word that could be chosen within that
// bound, and every word with a noticeable share of the softmax, is then computed again in float32.
#pragma once

#include "kernels/best.h"
#include "simd/multiply.h"

namespace opinsum {
namespace {

class OutputLayer {
 public:
  // One hypothesis's log-softmax.
  struct Row {
    const float* features;
    float* estimates;
    float slack, peak, log_total;

    // At least the log-probability of the words with these estimates.
    template <class T>
    T bound(T estimate) const {
      return estimate + slack - peak - log_total;
    }
  };

  OutputLayer(In weight, In bias) : weight_(weight), bias_(bias), slabs_(Split::for_threads(words(), kSlab, kPanel)) {
    pack(words() >= kFewestEstimatedWords ? kEstimating : Format::kFloat32);
    // Features lie within [-1, 1]. Under huge weights the estimates would be too coarse for the normaliser.
    if (slack(std::sqrt(float(width()))) > kLargestSlack) pack(Format::kFloat32);
  }

  Index words() const { return weight_.size[0]; }
  Index width() const { return weight_.size[1]; }

  void estimate(View features, const Matrix& estimates) const {
    parallel_for(slabs_.parts(), features.rows * words() * width(), [&](Index slab) {
      multiply(features, packed_[slab], estimates.destination().plus(bias_.data).at(0, slabs_.first(slab)));
    });
  }

  Row normalise(const float* features, float* estimates) const {
    Softmax softmax = Softmax::of(estimates, words());
    Row row{features, estimates, slack(std::sqrt(dot(features, features, width()))), softmax.peak, 0};
    const float noticeable = softmax.peak + std::log(softmax.total * kNoticeableShare);
    if (row.slack > 0 && softmax.peak >= noticeable) {
      scan(
          words(), [=](Index i, Index n) { return not_below(load(estimates + i, n), splat(noticeable)); },
          [&](Index word) {
            softmax.total += std::exp(logit(row, word) - row.peak) - std::exp(estimates[word] - row.peak);
          });
    }
    row.log_total = std::log(softmax.total);
    return row;
  }

  float log_prob(const Row& row, Index word) const { return logit(row, word) - row.peak - row.log_total; }

 private:
  static constexpr Index kSlab = 2048, kFewestEstimatedWords = 1024;
  static constexpr float kLargestSlack = 0.25f, kNoticeableShare = 1.f / 256;

  void pack(Format format) {
    std::vector<float> squared_norms(slabs_.parts());
    packed_.resize(slabs_.parts());
    parallel_for(slabs_.parts(), 16 * words() * width(), [&](Index slab) {
      const View own = view_of(weight_).slice(slabs_.first(slab), slabs_.size(slab));
      packed_[slab] = Packed(own, format);
      float largest = 0;
      for (Index word = 0; format == Format::kInt16 && word < own.rows; ++word)
        largest = std::max(largest, dot(own.at(word), own.at(word), width()));
      squared_norms[slab] = largest;
    });
    largest_norm_ = std::sqrt(*std::max_element(squared_norms.begin(), squared_norms.end()));
  }

  float slack(float feature_norm) const { return int16_error(width()) * largest_norm_ * feature_norm; }

  float logit(const Row& row, Index word) const {
    return row.slack > 0 ? dot(row.features, weight_.at(word), width()) + bias_[word] : row.estimates[word];
  }

  In weight_, bias_;
  Split slabs_;
  std::vector<Packed> packed_;
  float largest_norm_ = 0;  // zero in float32, where estimates need no slack
};

}  // namespace
}  // namespace opinsum
