// The output layer of a search. Its product is most of the work, so where the processor multiplies 16-bit integers
// twice as fast as floats, it gives estimates with a bound on their error. Every word that could be chosen within that
// bound, and every word with a noticeable share of the softmax, is then computed again in float32. A quantized layer
// takes its 8-bit estimates as they are.
#pragma once

#include "kernels/best.h"
#include "simd/multiply.h"

namespace opinsum {
namespace {

class OutputLayer {
 public:
  // For some hypotheses: each word's logit, and the softmax's statistics for each slab of words.
  struct Estimates {
    Matrix logits, peaks, totals;

    Estimates(const OutputLayer& layer, Index rows)
        : logits(rows, layer.words()), peaks(rows, layer.slabs_.parts()), totals(rows, layer.slabs_.parts()) {}
  };

  // One hypothesis's log-softmax.
  struct Row {
    const float* features;
    float* estimates;
    const float* slab_peaks;
    float slack, peak, log_total;

    // At least the log-probability of the words with these estimates.
    template <class T>
    T bound(T estimate) const {
      return estimate + slack - peak - log_total;
    }
  };

  OutputLayer(In weight, In bias, bool quantized)
      : weight_(weight), bias_(bias), slabs_(Split::at_most(words(), kSlab, kWide)) {
    const Format unquantized = words() >= kFewestEstimatedWords ? kEstimating : Format::kFloat32;
    pack(quantized ? Format::kInt8 : unquantized);
    // Features lie within [-1, 1]. Under huge weights the estimates would be too coarse for the normaliser.
    if (slack(std::sqrt(float(width()))) > kLargestSlack) pack(Format::kFloat32);
  }

  Index words() const { return weight_.size[0]; }
  Index width() const { return weight_.size[1]; }

  // A slab's exponentials are summed while it is in cache.
  void estimate(View features, const Estimates& to) const {
    const Format format = packed_[0].format();
    const Encoded left(features, format, Side::kLeft);
    parallel_for(slabs_.parts(), features.rows * words() * width(), [&](Index slab) {
      const Index first = slabs_.first(slab), size = slabs_.size(slab);
      multiply_block(left.view(), packed_[slab], to.logits.destination().plus(bias_.data).at(0, first), lookahead());
      for (Index i = 0; i < features.rows; ++i) {
        const float* logits = to.logits[i] + first;
        const Softmax part = format == Format::kInt8 ? Softmax::of<true>(logits, size) : Softmax::of(logits, size);
        to.peaks[i][slab] = part.peak;
        to.totals[i][slab] = part.total;
      }
    });
  }

  // Merges the slabs' softmaxes of hypothesis i, with its noticeable words in float32.
  Row normalise(const float* features, const Estimates& from, Index i) const {
    const float *peaks = from.peaks[i], *totals = from.totals[i];
    Vec sum{};
    const auto add_slabs = [&](Index slab, Index n, Vec share) { sum += share * load(totals + slab, n); };
    const float peak = Softmax::of(peaks, slabs_.parts(), add_slabs).peak;
    float total = sum_of_lanes(sum), *estimates = from.logits[i];
    Row row{features, estimates, peaks, slack(std::sqrt(dot(features, features, width()))), peak, 0};
    if (row.slack > 0) {
      const float noticeable = peak + std::log(total * kNoticeableShare);
      const auto too_low = [=](float slab_peak) { return slab_peak < noticeable; };
      const auto passing = [=](Index word, Index n) { return not_below(load(estimates + word, n), splat(noticeable)); };
      const auto correct = [&](Index word) {
        total += std::exp(logit(row, word) - peak) - std::exp(estimates[word] - peak);
      };
      scan_words(row, too_low, passing, correct);
    }
    row.log_total = std::log(total);
    return row;
  }

  // As `scan`, but passes over the slabs whose highest estimate is too_low.
  template <class TooLow, class Passing, class Visit>
  void scan_words(const Row& row, TooLow too_low, Passing passing, Visit visit) const {
    for (Index slab = 0; slab < slabs_.parts(); ++slab) {
      if (too_low(row.slab_peaks[slab])) continue;
      const Index first = slabs_.first(slab);
      const auto passing_in_slab = [&](Index i, Index n) { return passing(first + i, n); };
      scan(slabs_.size(slab), passing_in_slab, [&](Index i) { visit(first + i); });
    }
  }

  float log_prob(const Row& row, Index word) const { return logit(row, word) - row.peak - row.log_total; }

 private:
  static constexpr Index kSlab = 512, kFewestEstimatedWords = 1024;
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
