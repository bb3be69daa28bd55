#include "store/lease.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <sstream>

#include "core/error.h"
#include "core/host.h"
#include "core/numbers.h"
#include "core/text.h"

namespace helmholtz {
namespace {

using namespace std::chrono_literals;

constexpr auto kHeartbeat = 2s;
constexpr auto kLapse = 90s;  // longer than NFS caches a file's age

// A lease is lines of "name value": first its owner, then progress, which is rewritten in place.
using Fields = std::map<std::string, std::string>;

std::string contents(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

// When the process began, which tells it from a later one of the same number. Empty if it is dead.
std::string birth_of(const std::string& pid) {
  const std::string stat = contents(fmt::format("/proc/{}/stat", pid));
  const std::vector<std::string> fields = split(trim(stat.substr(stat.rfind(')') + 1)), " ");
  constexpr size_t kStartTime = 19;
  return fields.size() > kStartTime && fields[0] != "Z" ? fields[kStartTime] : "";
}

// Process numbers mean the same to all who share this.
const std::string& process_space() {
  static const std::string kSpace = [] {
    std::error_code ignored;
    return fmt::format("{}/{}", trim(contents("/proc/sys/kernel/random/boot_id")),
                       fs::read_symlink("/proc/self/ns/pid", ignored).string());
  }();
  return kSpace;
}

std::string this_owner() {
  return fmt::format("host {}\nspace {}\npid {}\nbirth {}\njob {}\nrestart {}\n", host_name(),
                     process_space(), getpid(), birth_of("self"), environment("SLURM_JOB_ID"),
                     environment("SLURM_RESTART_COUNT"));
}

// Of one length whatever it says, so that a rewrite leaves nothing behind.
std::string progress_lines(const Progress& progress) {
  const Figure latest = progress.latest.value_or(Figure{});
  return fmt::format("done {:20}\ntotal {:20}\nspeed {:24}\nfigure {:40}\nvalue {:24}\n",
                     progress.done, progress.total, progress.per_second, latest.key(),
                     latest.value);
}

std::optional<Holder> read_holder(const fs::path& path) {
  Fields fields;
  for (const std::string& line : split(contents(path), "\n")) {
    const size_t blank = std::min(line.find(' '), line.size());
    fields[line.substr(0, blank)] = trim(line.substr(blank));
  }
  std::error_code gone;
  const auto beat = fs::last_write_time(path, gone);
  if (gone) return std::nullopt;

  const auto number = [](const std::string& text) { return to_number(text).value_or(0); };
  Holder holder;
  if (fields["host"] == host_name() && fields["space"] == process_space()) {
    holder.alive = birth_of(fields["pid"]) == fields["birth"];
  } else {
    holder.alive = fs::file_time_type::clock::now() - beat < kLapse;
  }
  const bool same_job = !fields["job"].empty() && fields["job"] == environment("SLURM_JOB_ID");
  if (same_job && number(fields["restart"]) < number(environment("SLURM_RESTART_COUNT"))) {
    holder.alive = false;
  }
  holder.who = fmt::format("process {} on {}", fields["pid"], fields["host"]);
  if (!fields["job"].empty()) holder.who += fmt::format(" (SLURM job {})", fields["job"]);
  holder.progress = {uint64_t(number(fields["done"])), uint64_t(number(fields["total"])),
                     number(fields["speed"]), std::nullopt};
  if (!fields["figure"].empty()) {
    holder.progress.latest = figure_from_key(fields["figure"], number(fields["value"]));
  }
  return holder;
}

std::string lease_prefix(const fs::path& file) { return file.stem().string() + ".lease."; }

// Leases are numbered. Whoever takes over from a dead holder creates the next number, so that of
// several who try at once exactly one succeeds.
std::map<uint64_t, fs::path> leases_on(const fs::path& file) {
  std::map<uint64_t, fs::path> leases;
  const std::string prefix = lease_prefix(file);
  std::error_code none;
  for (const auto& entry : fs::directory_iterator(file.parent_path(), none)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(prefix)) continue;
    if (const auto number = to_number(name.substr(prefix.size())))
      leases[uint64_t(*number)] = entry.path();
  }
  return leases;
}

bool any_alive(const std::map<uint64_t, fs::path>& leases) {
  return std::ranges::any_of(
      leases, [](const auto& lease) { return read_holder(lease.second).value_or(Holder{}).alive; });
}

// A link appears with all its contents or not at all, and fails if the name is taken, on NFS too.
bool create_exclusively(const fs::path& path, const std::string& text) {
  const fs::path draft = temporary_beside(path);
  std::error_code error;
  std::error_code ignored;
  try {
    write_file(draft, text);
  } catch (const std::exception& problem) {
    fs::remove(draft, ignored);
    fail("cannot write in {}: {}", path.parent_path().string(), problem.what());
  }
  fs::create_hard_link(draft, path, error);
  fs::remove(draft, ignored);
  if (error && error != std::errc::file_exists && error != std::errc::no_such_file_or_directory) {
    fail("cannot create {}: {}", path.string(), error.message());
  }
  return !error;
}

void remove_partial_files(const fs::path& file) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(file.parent_path(), ignored)) {
    const bool ours =
        entry.path().filename().string().starts_with("." + file.stem().string() + ".");
    if (ours && is_temporary(entry.path())) fs::remove(entry.path(), ignored);
  }
}

}  // namespace

std::optional<Holder> find_holder(const fs::path& file) {
  std::optional<Holder> found;
  for (const auto& [number, path] : leases_on(file)) {
    if (!found || !found->alive) found = read_holder(path);
  }
  return found;
}

std::unique_ptr<Lease> Lease::claim(const fs::path& file) {
  std::map<uint64_t, fs::path> others = leases_on(file);
  if (any_alive(others)) return nullptr;
  const uint64_t number = others.empty() ? 1 : others.rbegin()->first + 1;
  const fs::path path = file.parent_path() / fmt::format("{}{}", lease_prefix(file), number);
  const std::string owner = this_owner();
  if (!create_exclusively(path, owner + progress_lines({}))) return nullptr;
  auto lease = std::make_unique<Lease>(path, owner);

  // Someone who saw the folder at another moment may have created another number.
  others = leases_on(file);
  others.erase(number);
  if (any_alive(others)) return nullptr;
  std::error_code ignored;
  for (const auto& [dead, dead_path] : others) fs::remove(dead_path, ignored);
  if (!others.empty()) remove_partial_files(file);
  return lease;
}

Lease::Lease(fs::path path, std::string owner)
    : path_(std::move(path)), owner_(std::move(owner)), heart_([this] { beat_until_released(); }) {}

Lease::~Lease() {
  {
    const std::scoped_lock lock(mutex_);
    released_ = true;
  }
  released_signal_.notify_one();
  heart_.join();
  std::error_code ignored;
  if (still_ours()) fs::remove(path_, ignored);
}

void Lease::report(const Progress& progress) {
  const std::scoped_lock lock(mutex_);
  progress_ = progress;
}

bool Lease::still_ours() const { return contents(path_).starts_with(owner_); }

void Lease::confirm() const {
  if (!still_ours()) fail("another job has taken over {}", path_.parent_path().string());
}

void Lease::beat_until_released() {
  std::unique_lock lock(mutex_);
  // The first beat comes early, so that `status` soon has a speed to show.
  for (std::chrono::milliseconds wait = 250ms;
       !released_signal_.wait_for(lock, wait, [&] { return released_; }); wait = kHeartbeat) {
    const std::string text = owner_ + progress_lines(progress_);
    lock.unlock();
    if (still_ours()) std::fstream(path_, std::ios::in | std::ios::out) << text;
    lock.lock();
  }
}

}  // namespace helmholtz
