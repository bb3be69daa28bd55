#include "cluster/team.h"

#include <mpi.h>

#include <cstdlib>

#include "core/clock.h"
#include "core/error.h"
#include "core/matrix.h"
#include "math/updates.h"

namespace helmholtz {
namespace {

struct Shared {};
struct SharedRefusal : InputError, Shared {
  using InputError::InputError;
};
struct SharedFailure : std::runtime_error, Shared {
  using std::runtime_error::runtime_error;
};

// MPI's own waits spin, and would take a shared core from the rank that is being waited for.
void wait_gently(MPI_Request& request) {
  const double start = now();
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0;) {
    if (now() - start > 1e-3) sleep_for(5e-4);
  }
}

}  // namespace

struct Team::Communicator {
  MPI_Comm handle = MPI_COMM_WORLD;
  Floats received;

  ~Communicator() {
    if (handle == MPI_COMM_WORLD) {
      MPI_Finalize();
    } else {
      MPI_Comm_free(&handle);
    }
  }
};

Team::Team(std::shared_ptr<Communicator> communicator) : communicator_(std::move(communicator)) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(communicator_->handle, &rank);
  MPI_Comm_size(communicator_->handle, &size);
  rank_ = size_t(rank);
  size_ = size_t(size);
}

Team Team::launch() {
  // SLURM's own variables are no proof of a launch: a batch shell has them too.
  if (std::getenv("OMPI_COMM_WORLD_SIZE") == nullptr && std::getenv("PMIX_RANK") == nullptr) {
    const char* tasks = std::getenv("SLURM_STEP_NUM_TASKS");
    if (tasks != nullptr && std::getenv("SLURM_PTY_PORT") == nullptr &&
        std::string_view(tasks) != "1") {
      refuse("srun started {} tasks that cannot reach each other: use srun --mpi=pmix", tasks);
    }
    return {};
  }
  int granted = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &granted);
  return Team(std::make_shared<Communicator>());
}

Team Team::divide(size_t members) const {
  if (members >= size_) return *this;
  if (members == 1) return {};
  auto part = std::make_shared<Communicator>();
  MPI_Comm_split(communicator_->handle, int(rank_ / members), 0, &part->handle);
  return Team(std::move(part));
}

void Team::take_maxima(std::span<double> values) const {
  if (size_ == 1) return;
  MPI_Allreduce(MPI_IN_PLACE, values.data(), int(values.size()), MPI_DOUBLE, MPI_MAX,
                communicator_->handle);
}

void Team::broadcast_bytes(std::span<std::byte> bytes, size_t from) const {
  constexpr size_t kPiece = size_t{1} << 30U;  // MPI counts in an int
  for (size_t at = 0; at < bytes.size() && size_ > 1; at += kPiece) {
    MPI_Bcast(&bytes[at], int(std::min(kPiece, bytes.size() - at)), MPI_BYTE, int(from),
              communicator_->handle);
  }
}

std::vector<double> Team::gather(std::span<const double> mine) const {
  if (size_ == 1) return {mine.begin(), mine.end()};
  std::vector<double> all(mine.size() * size_);
  MPI_Allgather(mine.data(), int(mine.size()), MPI_DOUBLE, all.data(), int(mine.size()), MPI_DOUBLE,
                communicator_->handle);
  return all;
}

void Team::average(const std::vector<const float*>& mine, size_t shards,
                   std::span<float> mean) const {
  if (size_ == 1) return mean_of(mine, mean);
  // A piece at a time, so that what arrives is summed and sent on while it is in the cache.
  const size_t piece = (size_t{1} << 15U) * size_;
  MPI_Comm handle = communicator_->handle;
  std::vector<int> counts(size_);
  std::vector<int> starts(size_);
  std::vector<const float*> parts(shards);
  std::vector<MPI_Request> requests;
  for (size_t at = 0; at < mean.size(); at += piece) {
    const size_t lines = std::min(piece, mean.size() - at) / kLine;
    for (size_t r = 0; r < size_; ++r) {
      const Share slice = share_of(lines, r, size_);
      starts[r] = int(slice.first * kLine);
      counts[r] = int(slice.count * kLine);
    }
    const auto own = size_t(counts[rank_]);
    Floats& received = communicator_->received;
    if (received.size() < shards * own) received.resize(shards * own);
    requests.clear();
    for (size_t turn = 0; turn < size_; ++turn) {
      const size_t r = (rank_ + turn) % size_;
      const Share theirs = share_of(shards, r, size_);
      for (size_t s = 0; s < theirs.count; ++s) {
        float* slot = received.data() + (theirs.first + s) * own;
        parts[theirs.first + s] = r == rank_ ? mine[s] + at + starts[r] : slot;
        if (r != rank_ && own > 0)
          MPI_Irecv(slot, int(own), MPI_FLOAT, int(r), 0, handle, &requests.emplace_back());
      }
      if (r == rank_ || counts[r] == 0) continue;
      for (const float* shard : mine) {
        MPI_Isend(shard + at + starts[r], counts[r], MPI_FLOAT, int(r), 0, handle,
                  &requests.emplace_back());
      }
    }
    MPI_Waitall(int(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
    mean_of(parts, mean.subspan(at + size_t(starts[rank_]), own));
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_FLOAT, &mean[at], counts.data(), starts.data(), MPI_FLOAT,
                   handle);
  }
}

void Team::together(const std::function<void()>& action) const {
  if (size_ == 1) return action();
  std::string report;  // a letter for the kind of error, then its message
  try {
    action();
  } catch (const InputError& error) {
    report = std::string("R") + error.what();
  } catch (const std::exception& error) {
    report = std::string("F") + error.what();
  }
  uint64_t first_failed = report.empty() ? size_ : rank_;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, &first_failed, 1, MPI_UINT64_T, MPI_MIN, communicator_->handle,
                 &request);
  wait_gently(request);
  if (first_failed == size_) return;
  broadcast(report, first_failed);
  if (report[0] == 'R') throw SharedRefusal(report.substr(1));
  throw SharedFailure(report.substr(1));
}

bool Team::is_shared(const std::exception& error) {
  return dynamic_cast<const Shared*>(&error) != nullptr;
}

void Team::abort(int status) const {
  if (communicator_) MPI_Abort(MPI_COMM_WORLD, status);
  std::_Exit(status);
}

}  // namespace helmholtz
