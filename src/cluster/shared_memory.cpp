#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstring>

#include "cluster/team.h"
#include "cluster/transport.h"
#include "core/clock.h"
#include "core/error.h"
#include "core/limits.h"
#include "core/matrix.h"
#include "math/updates.h"

namespace helmholtz {
namespace {

// Every call writes to a buffer, meets the other ranks and then reads. Two buffers take turns, so
// that a rank may write for the next call while a slower one still reads.
class ForkedRanks : public SharedMemoryTransport {
 public:
  ForkedRanks(size_t ranks, size_t shards)
      : size_(ranks),
        buffer_bytes_(std::max(size_t{1} << 21U, std::max(shards, ranks) * kLine * sizeof(float))),
        memory_(mmap(nullptr, mapped_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
                     -1, 0)),
        limit_(ranks) {
    if (memory_ == MAP_FAILED) throw std::bad_alloc();
    board_ = new (memory_) Board{};
  }

  ~ForkedRanks() override {
    for (const pid_t other : others_) kill(other, SIGKILL);
    for (const pid_t other : others_) waitpid(other, nullptr, 0);
    munmap(memory_, mapped_bytes());
  }

  void start() {
    std::fflush(nullptr);
    const pid_t first = getpid();
    for (size_t rank = 1; rank < size_ && rank_ == 0; ++rank) {
      const pid_t child = fork();
      if (child < 0) fail("cannot start a process: {}", std::strerror(errno));
      if (child > 0) {
        others_.push_back(child);
        continue;
      }
      rank_ = rank;
      others_.clear();
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      if (getppid() != first) std::_Exit(1);
    }
  }

  void leave(const std::string& error) override {
    if (!error.empty() && !board_->failing.exchange(true)) {
      error.copy(board_->error.data(), board_->error.size() - 1);
      std::_Exit(1);
    }
    for (;;) pause();  // so that to the first rank any exit is a failure
  }

  size_t rank() const override { return rank_; }
  size_t size() const override { return size_; }
  std::shared_ptr<Transport> divide(size_t /*members*/) override {
    throw std::logic_error("local ranks are started for one run, and do not divide");
  }

  void take_maxima(std::span<double> values, bool /*may_be_long*/) override {
    std::vector<double> all(values.size() * size_);
    gather(values, all);
    for (size_t i = 0; i < values.size(); ++i) values[i] = all[i];
    for (size_t i = values.size(); i < all.size(); ++i)
      values[i % values.size()] = std::max(values[i % values.size()], all[i]);
  }

  void broadcast(std::span<std::byte> bytes, size_t from) override {
    for (size_t at = 0; at < bytes.size(); at += buffer_bytes_) {
      const size_t count = std::min(buffer_bytes_, bytes.size() - at);
      auto* buffer = next_buffer<std::byte>();
      if (rank_ == from) std::copy_n(&bytes[at], count, buffer);
      meet();
      if (rank_ != from) std::copy_n(buffer, count, &bytes[at]);
    }
  }

  void gather(std::span<const double> mine, std::span<double> all) override {
    const size_t piece = buffer_bytes_ / sizeof(double) / size_;
    for (size_t at = 0; at < mine.size(); at += piece) {
      const size_t count = std::min(piece, mine.size() - at);
      auto* buffer = next_buffer<double>();
      std::copy_n(&mine[at], count, buffer + rank_ * count);
      meet();
      for (size_t r = 0; r < size_; ++r)
        std::copy_n(buffer + r * count, count, &all[r * mine.size() + at]);
    }
  }

  void average(const std::vector<const float*>& mine, size_t shards,
               std::span<float> mean) override {
    const size_t piece = buffer_bytes_ / sizeof(float) / shards / kLine * kLine;
    const size_t first_shard = share_of(shards, rank_, size_).first;
    std::vector<const float*> parts(shards);
    for (size_t at = 0; at < mean.size(); at += piece) {
      const size_t count = std::min(piece, mean.size() - at);
      const Share lines = share_of(count / kLine, rank_, size_);
      const size_t begin = lines.first * kLine;  // of the slice that this rank sums
      const size_t end = begin + lines.count * kLine;
      const auto copy_other_slices = [&](const float* from, float* to) {
        std::copy(from, from + begin, to);
        std::copy(from + end, from + count, to + end);
      };
      auto* offered = next_buffer<float>();  // [shards, count]
      for (size_t s = 0; s < shards; ++s) parts[s] = offered + s * count + begin;
      for (size_t s = 0; s < mine.size(); ++s) {
        copy_other_slices(mine[s] + at, offered + (first_shard + s) * count);
        parts[first_shard + s] = mine[s] + at + begin;
      }
      meet();
      const std::span<float> slice = mean.subspan(at + begin, end - begin);
      mean_of(parts, slice);
      auto* summed = next_buffer<float>();
      std::ranges::copy(slice, summed + begin);
      meet();
      copy_other_slices(summed, &mean[at]);
    }
  }

 private:
  struct alignas(4096) Board {
    std::atomic<uint64_t> arrivals;
    std::atomic<bool> failing;
    std::array<char, 2048> error;
  };

  size_t mapped_bytes() const { return sizeof(Board) + 2 * buffer_bytes_; }

  template <class T>
  T* next_buffer() const {
    return reinterpret_cast<T*>(reinterpret_cast<std::byte*>(board_ + 1) +
                                meetings_ % 2 * buffer_bytes_);
  }

  // Waking a sleeper takes longer than most waits, and yielding costs nothing on a core of its own.
  void meet() {
    const uint64_t all_arrived = ++meetings_ * size_;
    ++board_->arrivals;
    for (const double start = now(); board_->arrivals < all_arrived;) {
      if (now() - start < 0.02) {
        std::this_thread::yield();
      } else {
        check_on_others();
        sleep_for(5e-4);
      }
    }
  }

  void check_on_others() {
    for (const pid_t other : others_) {
      int status = 0;
      if (waitpid(other, &status, WNOHANG) == 0) continue;
      std::erase(others_, pid_t{other});
      if (!WIFSIGNALED(status)) throw_from_text(board_->error.data());
      fail("a rank was ended by the signal '{}'", strsignal(WTERMSIG(status)));
    }
  }

  size_t rank_ = 0;
  size_t size_;
  size_t buffer_bytes_;
  void* memory_;
  MemoryShare limit_;
  Board* board_ = nullptr;
  uint64_t meetings_ = 0;
  std::vector<pid_t> others_;  // known to the first rank only
};

}  // namespace

std::shared_ptr<SharedMemoryTransport> fork_ranks(size_t ranks, size_t shards) {
  const auto transport = std::make_shared<ForkedRanks>(ranks, shards);
  transport->start();
  return transport;
}

}  // namespace helmholtz
