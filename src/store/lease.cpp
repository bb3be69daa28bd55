#include "store/lease.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/clock.h"
#include "core/host.h"
#include "core/numbers.h"
#include "core/text.h"

namespace helmholtz {
namespace {

using namespace std::chrono_literals;

constexpr auto kHeartbeat = 2s;
constexpr double kLapseSeconds = 90;

// Process numbers mean the same to all who share this.
const std::string& process_space() {
  static const std::string kSpace = [] {
    std::error_code ignored;
    return fmt::format("{}/{}", trim(kernel_file("/proc/sys/kernel/random/boot_id")),
                       fs::read_symlink("/proc/self/ns/pid", ignored).string());
  }();
  return kSpace;
}

// A lease is lines of "name value": first its owner, then progress, which is rewritten in place.
std::string this_owner() {
  return fmt::format("host {}\nspace {}\npid {}\nbirth {}\njob {}\nrestart {}\ntask {}\n",
                     host_name(), process_space(), getpid(), birth_of("self"),
                     environment("SLURM_JOB_ID"), environment("SLURM_RESTART_COUNT"), job_name());
}

// Of one length whatever it says, so that a rewrite leaves nothing behind.
std::string progress_lines(const Progress& progress) {
  const Figure latest = progress.latest.value_or(Figure{});
  return fmt::format("done {:20}\ntotal {:20}\nspeed {:24}\nfigure {:40}\nvalue {:24}\n",
                     progress.done, progress.total, progress.per_second, latest.key(),
                     latest.value);
}

struct LeaseText {
  std::string text;
  double written = 0;  // by the file system's clock
};

// Nothing only if there is no such file: an error says nothing about who holds it.
std::optional<LeaseText> read_lease(const fs::path& path) {
  try {
    return with_retries([&] {
      const OpenFile file(path, O_RDONLY);
      return LeaseText{file.read_to_end(), seconds_of(file.status().st_mtim)};
    });
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::no_such_file_or_directory) return std::nullopt;
    throw;
  }
}

bool is_named_in(const fs::path& lease, const std::string& owner) {
  return read_lease(lease).value_or(LeaseText{}).text.starts_with(owner);
}

// By the clock that stamps the folder's files, which on NFS is the server's. One who cannot write
// there has only its own, but cannot take a lease either.
double file_system_time(const fs::path& folder) {
  const fs::path probe = temporary_beside(folder / "clock");
  std::optional<LeaseText> stamped;
  try {
    write_file(probe, "\n");
    stamped = read_lease(probe);
  } catch (const std::system_error&) {
    stamped.reset();
  }
  remove_entry(probe);
  return stamped ? stamped->written : calendar_time();
}

// Nothing if the lease is gone. The clock is read first, so that a pause here ages no lease.
std::optional<double> seconds_since_heartbeat(const fs::path& path) {
  const double time = file_system_time(path.parent_path());
  const std::optional<LeaseText> lease = read_lease(path);
  return lease ? std::optional(time - lease->written) : std::nullopt;
}

std::optional<Holder> read_holder(const fs::path& path) {
  const std::optional<LeaseText> lease = read_lease(path);
  if (!lease) return std::nullopt;
  std::map<std::string, std::string> fields;
  for (const std::string& line : split(lease->text, "\n")) {
    const size_t blank = std::min(line.find(' '), line.size());
    fields[line.substr(0, blank)] = trim(line.substr(blank));
  }

  const auto number = [](const std::string& text) { return to_number(text).value_or(0); };
  const bool same_job = !fields["job"].empty() && fields["job"] == environment("SLURM_JOB_ID");
  Holder holder;
  if (same_job && number(fields["restart"]) < number(environment("SLURM_RESTART_COUNT"))) {
    holder.alive = false;
  } else if (fields["host"] == host_name() && fields["space"] == process_space() &&
             !is_hidden(fields["pid"])) {
    holder.alive = birth_of(fields["pid"]) == fields["birth"];
  } else {
    const std::optional<double> silence = seconds_since_heartbeat(path);
    if (!silence) return std::nullopt;
    holder.alive = *silence < kLapseSeconds;
    holder.silence = std::max(*silence, 1e-3);
  }
  holder.host = fields["host"];
  holder.job = fields[fields["task"].empty() ? "job" : "task"];
  holder.who = fmt::format("process {} on {}", fields["pid"], holder.host);
  if (!holder.job.empty()) holder.who += fmt::format(" (SLURM job {})", holder.job);
  holder.progress = {uint64_t(number(fields["done"])), uint64_t(number(fields["total"])),
                     number(fields["speed"]), std::nullopt};
  if (!fields["figure"].empty()) {
    holder.progress.latest = figure_from_key(fields["figure"], number(fields["value"]));
  }
  return holder;
}

bool is_alive(const fs::path& lease) { return read_holder(lease).value_or(Holder{}).alive; }

std::string lease_prefix(const fs::path& file) { return file.stem().string() + ".lease."; }

fs::path lease_path(const fs::path& file, uint64_t number) {
  return file.parent_path() / fmt::format("{}{}", lease_prefix(file), number);
}

// Its entry is called NUMBER.HOST.PID.BIRTH, after the lease and its holder.
fs::path fence_folder(const fs::path& file) {
  return file.parent_path() / fmt::format(".{}drafts", lease_prefix(file));
}

// Leases are numbered. Whoever takes over from a dead holder creates the next number, so that of
// several who try at once exactly one succeeds.
std::map<uint64_t, fs::path> leases_on(const fs::path& file) {
  std::map<uint64_t, fs::path> leases;
  const std::string prefix = lease_prefix(file);
  for (const fs::path& entry : entries_of(file.parent_path())) {
    const std::string name = entry.filename();
    if (!name.starts_with(prefix)) continue;
    if (const auto number = to_number(name.substr(prefix.size())))
      leases[uint64_t(*number)] = entry;
  }
  return leases;
}

bool any_alive(const std::map<uint64_t, fs::path>& leases) {
  return std::ranges::any_of(leases, [](const auto& lease) { return is_alive(lease.second); });
}

// Whether a call that should give us a name did so. Another may have it, or have cleared our draft.
bool won_name(std::error_code error, const fs::path& name) {
  if (error && error != std::errc::file_exists && error != std::errc::directory_not_empty &&
      error != std::errc::no_such_file_or_directory) {
    fail("cannot create {}: {}", name.string(), error.message());
  }
  return !error;
}

// A link appears with all its contents or not at all, and fails if the name is taken, on NFS too.
bool create_exclusively(const fs::path& path, const std::string& text) {
  const fs::path draft = temporary_beside(path);
  remove_entry(draft);  // that of a dead process of our number may be linked to its lease
  try {
    write_file(draft, text);
  } catch (const std::system_error& error) {
    remove_entry(draft);
    fail("cannot write in {}: {}", path.parent_path().string(), error.code().message());
  }
  const std::error_code error = link_file(draft, path);
  remove_entry(draft);
  return won_name(error, path);
}

// False if one of them is alive. Whoever saw the folder at another moment, or through a cache, may
// have created another number than `own`.
bool evict_others(const fs::path& file, uint64_t own) {
  std::map<uint64_t, fs::path> others = leases_on(file);
  const std::vector<fs::path> drafts = entries_of(fence_folder(file));
  for (const fs::path& folder : drafts) {
    const auto number = uint64_t(to_number(split(folder.filename().string(), ".")[0]).value_or(0));
    others[number] = lease_path(file, number);
  }
  others.erase(own);
  if (any_alive(others)) return false;
  for (const auto& [number, path] : others) remove_entry(path);
  return std::ranges::all_of(drafts, remove_entry);
}

// A folder can be renamed only over one that is empty, which the server decides and no cache.
bool raise_fence(const fs::path& drafts) {
  const fs::path prepared = temporary_beside(drafts.parent_path());
  remove_entry(prepared);
  make_folder(prepared / drafts.filename());
  const std::error_code error = rename_file(prepared, drafts.parent_path());
  if (error) remove_entry(prepared);
  return won_name(error, drafts.parent_path());
}

}  // namespace

std::optional<Holder> find_holder(const fs::path& file) {
  std::optional<Holder> found;
  for (const auto& [number, path] : leases_on(file)) {
    if (!found || !found->alive) found = read_holder(path);
  }
  return found;
}

bool are_being_worked_on(const std::vector<fs::path>& files, const StopRequest& stop) {
  std::vector<fs::path> in_doubt;
  for (const fs::path& file : files) {
    const Holder holder = find_holder(file).value_or(Holder{});
    if (!holder.alive) return false;
    if (holder.silence > 0) in_doubt.push_back(file);
  }
  const double wait = 1.5 * std::chrono::duration<double>(kHeartbeat).count();
  for (const double start = now(); !in_doubt.empty() && now() - start < wait; sleep_for(0.1)) {
    if (stop()) return false;
  }
  return std::ranges::all_of(in_doubt, [&](const fs::path& file) {
    const Holder holder = find_holder(file).value_or(Holder{});
    return holder.alive && holder.silence < wait;
  });
}

std::unique_ptr<Lease> Lease::claim(const fs::path& file) {
  const std::map<uint64_t, fs::path> others = leases_on(file);
  if (any_alive(others)) return nullptr;
  const uint64_t number = others.empty() ? 1 : others.rbegin()->first + 1;
  const std::string owner = this_owner();
  const fs::path path = lease_path(file, number);
  if (!create_exclusively(path, owner + progress_lines({}))) return nullptr;
  const fs::path drafts = fence_folder(file) / fmt::format("{}.{}.{}.{}", number, host_name(),
                                                           getpid(), birth_of("self"));
  auto lease = std::make_unique<Lease>(path, owner, drafts);
  if (!evict_others(file, number) || !raise_fence(drafts) || !lease->is_held()) return nullptr;
  remove_abandoned_files(file.parent_path());
  return lease;
}

std::unique_ptr<Lease> Lease::wait_for(const fs::path& file, const StopRequest& stop) {
  for (;;) {
    if (auto lease = claim(file)) return lease;
    if (stop()) throw Stopped(fmt::format("stopped while waiting for {}", file.string()));
    sleep_for(0.02 + 0.05 * std::fmod(now() * 1e6, 1));  // so that two who collided part ways
  }
}

void Lease::hold(const fs::path& file, const StopRequest& stop,
                 const std::function<void()>& action) {
  for (;;) {
    const std::unique_ptr<Lease> lease = wait_for(file, stop);
    try {
      return action();
    } catch (const LeaseLost&) {
      continue;
    }
  }
}

Lease::Lease(fs::path path, std::string owner, fs::path drafts)
    : path_(std::move(path)),
      owner_(std::move(owner)),
      fence_(path_.parent_path(), std::move(drafts), [this] { confirm(); }),
      heart_([this] { beat_until_released(); }) {}

Lease::~Lease() {
  {
    const std::scoped_lock lock(mutex_);
    released_ = true;
  }
  released_signal_.notify_one();
  heart_.join();
  try {
    remove_entry(fence_.drafts);
    rmdir(fence_.drafts.parent_path().c_str());  // unless it is a successor's
    with_retries([&] {  // each try looks again, since the number is free once one has worked
      if (is_named_in(path_, owner_) && unlink(path_.c_str()) != 0)
        throw std::system_error(errno, std::generic_category());
    });
  } catch (const std::exception&) {
    return;  // what is left gives way as if this process had been killed
  }
}

void Lease::report(const Progress& progress) {
  const std::scoped_lock lock(mutex_);
  progress_ = progress;
}

bool Lease::is_held() const { return is_named_in(path_, owner_) && status_of(fence_.drafts); }

void Lease::confirm() const {
  if (!is_held())
    throw LeaseLost(fmt::format("another job has taken over {}", path_.parent_path().string()));
}

// Through one descriptor, so that it cannot write into a successor's file of the same name.
void Lease::beat(const std::string& text) const {
  try {
    const OpenFile file(path_, O_RDWR);
    if (file.read_to_end().starts_with(owner_)) file.write_from_start(text);
  } catch (const std::system_error&) {
    return;  // the next beat is the retry
  }
}

void Lease::beat_until_released() {
  std::unique_lock lock(mutex_);
  // The first beat comes early, so that `status` soon has a speed to show.
  for (std::chrono::milliseconds wait = 250ms;
       !released_signal_.wait_for(lock, wait, [&] { return released_; }); wait = kHeartbeat) {
    const std::string text = owner_ + progress_lines(progress_);
    lock.unlock();
    beat(text);
    lock.lock();
  }
}

}  // namespace helmholtz
