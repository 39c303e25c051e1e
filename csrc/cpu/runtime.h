// Threads and scratch memory, the same for every instruction set.
#pragma once

#include <algorithm>
#include <functional>
#include <utility>

#include "api.h"

namespace opinsum {

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index round_up(Index a, Index b) { return ceil_div(a, b) * b; }

// How many threads the calling thread's loops use; inside a task, one.
Index thread_count();
void set_thread_count(int threads);

// `torch_parallel_for`, of torch's stable C interface. A pool of our own would fight torch's for the cores.
using Pool = int32_t (*)(Index begin, Index end, Index grain, void (*body)(Index, Index, void*), void* context);
void use_pool(Pool pool);

// Runs task(0) to task(count - 1) on torch's threads, with denormals flushed to zero. The tasks stay on this
// thread if `work`, roughly their multiply-adds in all, would not repay waking the others.
void parallel_for(Index count, Index work, const std::function<void(Index)>& task);

// With denormals flushed as in a task, but its own loops still have every thread.
void on_this_thread(const std::function<void()>& task);

// A range cut into nearly equal parts, each but the last a multiple of `unit`.
class Split {
 public:
  Split(Index total, Index parts, Index unit = 1)
      : total_(total), unit_(unit), units_(ceil_div(total, unit)), parts_(std::min(parts, units_)) {}

  static Split at_most(Index total, Index largest, Index unit = 1) { return {total, ceil_div(total, largest), unit}; }

  // Parts of at most `largest`, as many for one thread as for another.
  static Split for_threads(Index total, Index largest, Index unit = 1) {
    return {total, round_up(ceil_div(total, largest), thread_count()), unit};
  }

  Index parts() const { return parts_; }
  // Where a part starts; `parts()` gives the end of the last.
  Index first(Index part) const { return std::min(total_, units_ * part / parts_ * unit_); }
  Index size(Index part) const { return first(part + 1) - first(part); }
  Index largest() const { return parts_ ? ceil_div(units_, parts_) * unit_ : 0; }

 private:
  Index total_, unit_, units_, parts_;
};

// Asks for huge pages under a large array that is about to be written: faulting in small ones costs more than
// filling them.
void prefer_huge_pages(void* data, Index bytes);

class SpareBlocks;

// Uninitialised floats on a cache line's boundary. Once freed, they go back to the thread that made them, for reuse.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Index floats) {
    if (floats) acquire(floats);
  }
  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  ~Buffer() {
    if (data_) release();
  }

  Buffer& operator=(Buffer&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
    std::swap(home_, other.home_);
    return *this;
  }
  float* data() const { return data_; }

 private:
  void acquire(Index floats);
  void release();

  float* data_ = nullptr;
  Index bytes_ = 0;
  std::shared_ptr<SpareBlocks> home_;
};

}  // namespace opinsum
