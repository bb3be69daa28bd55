#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

namespace helmholtz {

// Shards, or anything else that is dealt out, in runs of nearly equal length.
struct Share {
  size_t first;
  size_t count;
};
inline Share share_of(size_t total, size_t rank, size_t ranks) {
  const size_t first = total * rank / ranks;
  return {first, total * (rank + 1) / ranks - first};
}

class Transport;

// Ranks that work together. Whatever communicates must be called by all of them.
class Team {
 public:
  // This process by itself. It never touches MPI, whose start takes a third of a second.
  Team() = default;

  // All that mpirun or srun started, or this process by itself. MPI ends when the team does.
  static Team launch();

  size_t rank() const { return rank_; }
  size_t size() const { return size_; }
  bool leads() const { return rank_ == 0; }

  // Runs `work` on this team or, if it is one process, on as many copies of it as `shards` keep
  // busy on these `cores`. The copies share what it has loaded. This process leads them, and only
  // it returns or throws.
  void spread(size_t cores, size_t shards, const std::function<void(const Team&)>& work) const;
  static size_t ranks_for(size_t cores, size_t shards);

  // Consecutive ranks, `members` to a team, and the rest in a last one.
  Team divide(size_t members) const;

  void take_maxima(std::span<double> values) const;

  // Gives all ranks the value that rank `from` has: a plain struct, a string, or a list of these.
  template <class T>
  void broadcast(T& value, size_t from = 0) const {
    if constexpr (std::is_trivially_copyable_v<T>) {
      broadcast_bytes(std::as_writable_bytes(std::span(&value, 1)), from);
    } else {
      size_t size = value.size();
      broadcast(size, from);
      value.resize(size);
      if constexpr (std::is_trivially_copyable_v<typename T::value_type>) {
        broadcast_bytes(std::as_writable_bytes(std::span(value)), from);
      } else {
        for (auto& element : value) broadcast(element, from);
      }
    }
  }
  void broadcast_bytes(std::span<std::byte> bytes, size_t from = 0) const;  // equally many on each

  std::vector<double> gather(std::span<const double> mine) const;  // of equal length on each rank

  // `mine` are this rank's share of all the `shards`, each as long as `mean`. They are summed in
  // shard order, so the result does not depend on the number of ranks. Each rank sums one slice of
  // all shards, so its traffic does not grow with them either. `mean` may be the first of `mine`.
  void average(const std::vector<const float*>& mine, size_t shards, std::span<float> mean) const;

  // Runs `action` on each rank. If it throws on any, the first such error is thrown on all. Ranks
  // that finish early sleep. The action must not communicate.
  void together(const std::function<void()>& action) const;

  // Runs `action` on the leader as `together` would, and gives its result, if it has one, to all.
  template <class Action>
  auto from_leader(const Action& action) const {
    using Result = decltype(action());
    if constexpr (std::is_void_v<Result>) {
      together([&] {
        if (leads()) action();
      });
    } else {
      Result result{};
      from_leader([&] { result = action(); });
      broadcast(result);
      return result;
    }
  }

  // Whether the error being handled came out of `together`, so that all ranks have it.
  static bool is_shared(const std::exception& error);

  // Ends all that the launcher started.
  [[noreturn]] static void abort(int status);

 private:
  explicit Team(std::shared_ptr<Transport> transport);

  std::shared_ptr<Transport> transport_;
  size_t rank_ = 0;
  size_t size_ = 1;
};

}  // namespace helmholtz
