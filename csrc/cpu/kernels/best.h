// Exact selection of the k best candidates. Rows are scanned a vector at a time against the worst score kept so far,
// so only a few candidates ever reach the heap.
#pragma once

#include <mutex>
#include <vector>

#include "simd/functions.h"

namespace opinsum {
namespace {

struct Candidate {
  float score;
  Index index;

  // Better first: NaN, as in torch, then higher scores, then lower indices.
  bool operator<(const Candidate& other) const {
    if (score > other.score) return true;
    if (score < other.score) return false;
    return std::isnan(score) == std::isnan(other.score) ? index < other.index : std::isnan(score);
  }
};

class Best {
 public:
  explicit Best(Index k) : k_(k) {}

  // No lower score can be kept.
  float floor() const { return floor_; }

  void offer(Candidate candidate) {
    if (candidate.score < floor_ || candidate.score == -kInfinity) return;
    if (Index(heap_.size()) == k_) {
      if (!(candidate < heap_.front())) return;
      std::pop_heap(heap_.begin(), heap_.end());
      heap_.pop_back();
    }
    heap_.push_back(candidate);
    std::push_heap(heap_.begin(), heap_.end());
    if (Index(heap_.size()) == k_) floor_ = heap_.front().score;
  }

  void merge(const Best& other) {
    for (const Candidate& candidate : other.heap_) offer(candidate);
  }

  // Best first. Where too few were offered, the lowest indices that are left follow, at -inf.
  std::vector<Candidate> ranked() const {
    std::vector<Candidate> ranking = heap_;
    std::sort_heap(ranking.begin(), ranking.end());
    std::vector<bool> taken(k_);
    for (const Candidate& candidate : heap_)
      if (candidate.index < k_) taken[candidate.index] = true;
    for (Index index = 0; Index(ranking.size()) < k_; ++index)
      if (!taken[index]) ranking.push_back({-kInfinity, index});
    return ranking;
  }

 private:
  Index k_;
  float floor_ = std::numeric_limits<float>::lowest();
  std::vector<Candidate> heap_;  // the worst is in front
};

// Calls visit(i) for each element that passing(first, count) marks in its vector's bits.
template <class Passing, class Visit>
inline void scan(Index size, Passing passing, Visit visit) {
  Index first = 0;
  while (first < size) {
    // This loop makes no call, so its constants stay in registers.
    unsigned lanes = 0;
    while (first + kLanes <= size && !(lanes = passing(first, kLanes))) first += kLanes;
    if (first + kLanes > size && first < size) lanes = passing(first, size - first) & ((1u << (size - first)) - 1);
    for (; lanes; lanes &= lanes - 1) visit(first + __builtin_ctz(lanes));
    first += kLanes;
  }
}

// Shares `rows` among the threads, which call offer_row(row, best) for each, and gathers the results in
// bests[source_of(row)]. A source's rows are neighbours.
template <class SourceOf, class OfferRow>
void offer_rows(Index rows, Index row_size, Index k, std::vector<Best>& bests, SourceOf source_of, OfferRow offer_row) {
  std::mutex merging;
  const Split shares(rows, thread_count());
  parallel_for(shares.parts(), 16 * rows * row_size, [&](Index share) {
    for (Index row = shares.first(share), end = shares.first(share + 1); row < end;) {
      const Index source = source_of(row);
      Best own(k);
      for (; row < end && source_of(row) == source; ++row) offer_row(row, own);
      const std::lock_guard lock(merging);
      bests[source].merge(own);
    }
  });
}

}  // namespace
}  // namespace opinsum
