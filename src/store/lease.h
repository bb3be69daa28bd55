// A lease gives one process the right to write a file. It needs no locks from the file system, and
// one that a killed process left behind gives way by itself.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "core/figures.h"
#include "formats/files.h"

namespace helmholtz {

struct Progress {
  uint64_t done = 0;
  uint64_t total = 0;
  double per_second = 0;
  std::optional<Figure> latest;
  size_t run = 0;  // its place among several `runs`, if it is one of several
  size_t runs = 1;

  double seconds_left() const {
    return per_second > 0 ? double(total - done) / per_second : kNotANumber;
  }
};

struct Holder {
  bool alive = false;
  std::string who;  // for messages
  Progress progress;
};

// Of the lease on `file`, preferring one that is alive.
std::optional<Holder> find_holder(const fs::path& file);

class Lease {
 public:
  // Null if a live process holds it. Clears away what dead holders left, their partial files too.
  static std::unique_ptr<Lease> claim(const fs::path& file);

  Lease(fs::path path, std::string owner);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  // Goes out with the next heartbeat.
  void report(const Progress& progress);

  // Fails if this process was frozen for so long that another took over.
  void confirm() const;

 private:
  bool still_ours() const;
  void beat_until_released();

  fs::path path_;
  std::string owner_;
  std::mutex mutex_;
  std::condition_variable released_signal_;
  bool released_ = false;
  Progress progress_;
  std::thread heart_;
};

}  // namespace helmholtz
