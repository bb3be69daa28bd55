// What carries a team's messages: MPI, or memory that the ranks of one host share.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace helmholtz {

// `Team` describes these calls.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual size_t rank() const = 0;
  virtual size_t size() const = 0;
  virtual std::shared_ptr<Transport> divide(size_t members) = 0;

  // With `may_be_long`, the wait leaves the core to others.
  virtual void take_maxima(std::span<double> values, bool may_be_long) = 0;
  virtual void broadcast(std::span<std::byte> bytes, size_t from) = 0;
  virtual void gather(std::span<const double> mine, std::span<double> all) = 0;
  virtual void average(const std::vector<const float*>& mine, size_t shards,
                       std::span<float> mean) = 0;
};

// All the ranks that the launcher started. MPI ends when it does.
std::shared_ptr<Transport> start_mpi();
[[noreturn]] void abort_mpi(int status);

class SharedMemoryTransport : public Transport {
 public:
  // For the other ranks, at their end. The first throws the `error`, if any, from its next wait.
  [[noreturn]] virtual void leave(const std::string& error) = 0;
};

// Forks, and returns in each of the `ranks` processes, of which the caller is the first. The others
// end when it drops its transport or dies. It can average up to `shards`.
std::shared_ptr<SharedMemoryTransport> fork_ranks(size_t ranks, size_t shards);

// An error as text that can be sent, and the same kind of error again.
std::string error_as_text(const std::exception& error);
[[noreturn]] void throw_from_text(const std::string& text);

}  // namespace helmholtz
