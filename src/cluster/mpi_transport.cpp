#include <mpi.h>

#include <cstdlib>

#include "cluster/launcher.h"
#include "cluster/team.h"
#include "cluster/transport.h"
#include "core/clock.h"
#include "core/limits.h"
#include "core/matrix.h"
#include "math/updates.h"

namespace helmholtz {
namespace {

size_t ask_mpi(int (*question)(MPI_Comm, int*), MPI_Comm communicator) {
  int answer = 0;
  question(communicator, &answer);
  return size_t(answer);
}

class MpiRanks : public Transport {
 public:
  explicit MpiRanks(MPI_Comm handle)
      : handle_(handle),
        rank_(ask_mpi(MPI_Comm_rank, handle)),
        size_(ask_mpi(MPI_Comm_size, handle)),
        limit_(handle == MPI_COMM_WORLD ? this_launch().ranks_on_host : 1) {}

  ~MpiRanks() override {
    if (handle_ == MPI_COMM_WORLD) {
      MPI_Finalize();
    } else {
      MPI_Comm_free(&handle_);
    }
  }

  size_t rank() const override { return rank_; }
  size_t size() const override { return size_; }

  std::shared_ptr<Transport> divide(size_t members) override {
    MPI_Comm part = MPI_COMM_NULL;
    MPI_Comm_split(handle_, int(rank_ / members), 0, &part);
    return std::make_shared<MpiRanks>(part);
  }

  // MPI's own waits spin, and would take a shared core from the rank that is being waited for.
  void take_maxima(std::span<double> values, bool may_be_long) override {
    const int count = int(values.size());
    if (!may_be_long) {
      MPI_Allreduce(MPI_IN_PLACE, values.data(), count, MPI_DOUBLE, MPI_MAX, handle_);
      return;
    }
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, values.data(), count, MPI_DOUBLE, MPI_MAX, handle_, &request);
    const double start = now();
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0;) {
      if (now() - start > 1e-3) sleep_for(5e-4);
    }
  }

  void broadcast(std::span<std::byte> bytes, size_t from) override {
    constexpr size_t kPiece = size_t{1} << 30U;  // MPI counts in an int
    for (size_t at = 0; at < bytes.size(); at += kPiece)
      MPI_Bcast(&bytes[at], int(std::min(kPiece, bytes.size() - at)), MPI_BYTE, int(from), handle_);
  }

  void gather(std::span<const double> mine, std::span<double> all) override {
    MPI_Allgather(mine.data(), int(mine.size()), MPI_DOUBLE, all.data(), int(mine.size()),
                  MPI_DOUBLE, handle_);
  }

  void average(const std::vector<const float*>& mine, size_t shards,
               std::span<float> mean) override {
    // A piece at a time, so that what arrives is summed and sent on while it is in the cache.
    const size_t piece = (size_t{1} << 15U) * size_;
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
      if (received_.size() < shards * own) received_.resize(shards * own);
      requests.clear();
      for (size_t turn = 0; turn < size_; ++turn) {
        const size_t r = (rank_ + turn) % size_;
        const Share theirs = share_of(shards, r, size_);
        for (size_t s = 0; s < theirs.count; ++s) {
          float* slot = received_.data() + (theirs.first + s) * own;
          parts[theirs.first + s] = r == rank_ ? mine[s] + at + starts[r] : slot;
          if (r != rank_ && own > 0)
            MPI_Irecv(slot, int(own), MPI_FLOAT, int(r), 0, handle_, &requests.emplace_back());
        }
        if (r == rank_ || counts[r] == 0) continue;
        for (const float* shard : mine) {
          MPI_Isend(shard + at + starts[r], counts[r], MPI_FLOAT, int(r), 0, handle_,
                    &requests.emplace_back());
        }
      }
      MPI_Waitall(int(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
      mean_of(parts, mean.subspan(at + size_t(starts[rank_]), own));
      MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_FLOAT, &mean[at], counts.data(), starts.data(), MPI_FLOAT,
                     handle_);
    }
  }

 private:
  MPI_Comm handle_;
  size_t rank_;
  size_t size_;
  MemoryShare limit_;
  Floats received_;
};

}  // namespace

std::shared_ptr<Transport> start_mpi() {
  int granted = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &granted);
  return std::make_shared<MpiRanks>(MPI_COMM_WORLD);
}

void abort_mpi(int status) {
  MPI_Abort(MPI_COMM_WORLD, status);
  std::_Exit(status);
}

}  // namespace helmholtz
