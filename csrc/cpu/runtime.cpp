#include "runtime.h"

#include <sys/mman.h>

#include <atomic>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <vector>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace opinsum {
namespace {

constexpr Index kCacheLine = 64, kHugePage = 2 << 20;
constexpr Index kLeastParallelWork = 1 << 18;
constexpr Index kMostSpareBytes = 64 << 20, kMostSpareBlocks = 64;

thread_local int threads = 1;
Pool pool = nullptr;

// Saturated gates make tiny gradients, and many x86 cores take a hundred cycles over each denormal. Arm's do not.
class FlushDenormals {
#ifdef __x86_64__
 public:
  FlushDenormals() { _mm_setcsr(saved_ | kFlushResults | kFlushOperands); }
  ~FlushDenormals() { _mm_setcsr(saved_); }

 private:
  static constexpr unsigned kFlushResults = 0x8000, kFlushOperands = 0x40;
  const unsigned saved_ = _mm_getcsr();
#endif
};

}  // namespace

// malloc hands large blocks back to the system, and every call would fault them in again.
class SpareBlocks {
 public:
  struct Block {
    float* data;
    Index bytes;
  };

  SpareBlocks() { blocks_.reserve(kMostSpareBlocks + 1); }
  ~SpareBlocks() {
    for (const Block& block : blocks_) std::free(block.data);
  }

  // The latest block that fits is the likeliest to be in cache.
  Block take(Index bytes) {
    const std::lock_guard lock(mutex_);
    for (auto spare = blocks_.end(); spare != blocks_.begin();) {
      const Block block = *--spare;
      if (block.bytes < bytes || block.bytes > 2 * bytes) continue;
      blocks_.erase(spare);
      bytes_ -= block.bytes;
      return block;
    }
    void* data = std::aligned_alloc(kCacheLine, bytes);
    if (!data) throw std::bad_alloc();
    prefer_huge_pages(data, bytes);
    return {static_cast<float*>(data), bytes};
  }

  void give(Block block) {
    const std::lock_guard lock(mutex_);
    blocks_.push_back(block);
    bytes_ += block.bytes;
    while (bytes_ > kMostSpareBytes || Index(blocks_.size()) > kMostSpareBlocks) {
      std::free(blocks_.front().data);
      bytes_ -= blocks_.front().bytes;
      blocks_.erase(blocks_.begin());
    }
  }

 private:
  std::mutex mutex_;
  std::vector<Block> blocks_;
  Index bytes_ = 0;
};

Index thread_count() { return threads; }

void set_thread_count(int count) { threads = count; }

void use_pool(Pool torch_pool) { pool = torch_pool; }

void on_this_thread(const std::function<void()>& task) {
  [[maybe_unused]] const FlushDenormals flush;
  task();
}

void parallel_for(Index count, Index work, const std::function<void(Index)>& task) {
  const Index team = work >= kLeastParallelWork ? std::min<Index>(threads, count) : 1;
  std::atomic<Index> next = team;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  // A thread always starts with the task of its own number, so a loop that is run again finds its data in cache.
  auto take_tasks = [&](Index first, Index end) {
    [[maybe_unused]] const FlushDenormals flush;
    const int own = std::exchange(threads, 1);
    try {
      for (Index i = first; i < std::min(end, count); ++i) task(i);
      for (Index i; (i = next++) < count;) task(i);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
    threads = own;
  };
  if (team > 1) {
    const auto body = [](Index first, Index end, void* run) { (*static_cast<decltype(take_tasks)*>(run))(first, end); };
    if (pool(0, team, 1, body, &take_tasks)) throw std::runtime_error("torch could not start its threads");
  } else {
    take_tasks(0, team);
  }
  if (failure) std::rethrow_exception(failure);
}

void prefer_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] Index bytes) {
#ifdef MADV_HUGEPAGE
  const Index start = reinterpret_cast<Index>(data), first = round_up(start, kHugePage);
  const Index whole = (start + bytes - first) / kHugePage * kHugePage;
  if (whole > 0) madvise(reinterpret_cast<void*>(first), whole, MADV_HUGEPAGE);
#endif
}

void Buffer::acquire(Index floats) {
  thread_local const auto own = std::make_shared<SpareBlocks>();
  home_ = own;
  const auto block = home_->take(round_up(floats * sizeof(float), kCacheLine));
  data_ = block.data;
  bytes_ = block.bytes;
}

void Buffer::release() { home_->give({data_, bytes_}); }

}  // namespace opinsum
