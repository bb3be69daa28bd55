#include "cluster/team.h"

#include <algorithm>
#include <array>

#include "cluster/launcher.h"
#include "cluster/transport.h"
#include "core/error.h"
#include "core/matrix.h"
#include "math/updates.h"

namespace helmholtz {
namespace {

struct Shared {};

template <class Error>
struct SharedError : Error, Shared {
  using Error::Error;
};

}  // namespace

// A letter for the kind of error, then its message.
std::string error_as_text(const std::exception& error) {
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) return "Fout of memory";
  const char kind = dynamic_cast<const InputError*>(&error) != nullptr  ? 'R'
                    : dynamic_cast<const LeaseLost*>(&error) != nullptr ? 'L'
                    : dynamic_cast<const Stopped*>(&error) != nullptr   ? 'S'
                                                                        : 'F';
  return kind + std::string(error.what());
}

void throw_from_text(const std::string& text) {
  if (text.empty()) fail("a rank has ended early");
  if (text[0] == 'R') throw SharedError<InputError>(text.substr(1));
  if (text[0] == 'L') throw SharedError<LeaseLost>(text.substr(1));
  if (text[0] == 'S') throw SharedError<Stopped>(text.substr(1));
  throw SharedError<std::runtime_error>(text.substr(1));
}

Team::Team(std::shared_ptr<Transport> transport)
    : transport_(std::move(transport)), rank_(transport_->rank()), size_(transport_->size()) {}

Team Team::launch() {
  const Launch& launch = this_launch();
  if (launch.role != Launch::Role::rank) return {};
  Team world = launch.speaks_pmix ? Team(start_mpi()) : Team();
  if (world.size() < launch.ranks) {
    refuse(
        "the launcher started {} tasks that cannot reach each other: use srun --mpi=pmix, or "
        "the mpirun of the Open MPI that this was built with",
        launch.ranks);
  }
  return world;
}

// More ranks than this would not lower the most shards that any one has.
size_t Team::ranks_for(size_t cores, size_t shards) {
  return shards == 0 ? 1 : divide_up(shards, divide_up(shards, cores));
}

void Team::spread(size_t cores, size_t shards, const std::function<void(const Team&)>& work) const {
  const size_t ranks = ranks_for(cores, shards);
  if (size_ > 1 || ranks == 1) return work(*this);
  const std::shared_ptr<SharedMemoryTransport> transport = fork_ranks(ranks, shards);
  const Team team(transport);
  if (team.leads()) return work(team);
  try {
    work(team);
  } catch (const std::exception& error) {
    if (!is_shared(error)) transport->leave(error_as_text(error));
  }
  transport->leave("");
}

Team Team::divide(size_t members) const {
  if (members >= size_) return *this;
  return members == 1 ? Team() : Team(transport_->divide(members));
}

void Team::take_maxima(std::span<double> values) const {
  if (size_ > 1) transport_->take_maxima(values, false);
}

void Team::broadcast_bytes(std::span<std::byte> bytes, size_t from) const {
  if (size_ > 1) transport_->broadcast(bytes, from);
}

std::vector<double> Team::gather(std::span<const double> mine) const {
  if (size_ == 1) return {mine.begin(), mine.end()};
  std::vector<double> all(mine.size() * size_);
  transport_->gather(mine, all);
  return all;
}

void Team::average(const std::vector<const float*>& mine, size_t shards,
                   std::span<float> mean) const {
  if (size_ == 1) return mean_of(mine, mean);
  transport_->average(mine, shards, mean);
}

void Team::together(const std::function<void()>& action) const {
  if (size_ == 1) return action();
  std::string report;
  try {
    action();
  } catch (const std::exception& error) {
    report = error_as_text(error);
  }
  std::array<double, 1> from_last{report.empty() ? 0 : double(size_ - rank_)};
  transport_->take_maxima(from_last, true);
  if (from_last[0] == 0) return;
  broadcast(report, size_ - size_t(from_last[0]));
  throw_from_text(report);
}

bool Team::is_shared(const std::exception& error) {
  return dynamic_cast<const Shared*>(&error) != nullptr;
}

void Team::abort(int status) { abort_mpi(status); }

}  // namespace helmholtz
