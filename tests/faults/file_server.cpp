// The simulated file system: the faults that it deals, and the rules that it holds writers to. It
// knows the names of the files, and nothing of how a lease works.
#include <fcntl.h>
#include <sys/stat.h>

#include <csignal>
#include <fstream>
#include <map>
#include <sstream>

#include "tests/faults/interposer.h"
#include "tests/faults/world.h"

namespace simulation {
namespace {

using interposer::Call;

// What this worker knows.
struct CachedListing {
  Time taken;
  std::vector<std::string> names;
};
std::map<std::string, CachedListing> cached_listings;
std::map<std::string, Time> names_found_missing;
std::map<std::string, ino_t> versions_seen;
uint64_t tenure = 0;
bool wrote_in_tenure = false;
int failures_to_come = 0;

std::string name_in(const std::string& path) { return path.substr(path.rfind('/') + 1); }

bool is_lease(const std::string& path) {
  return !name_in(path).starts_with('.') && name_in(path).find(".lease.") != std::string::npos;
}

bool is_result(const std::string& path) { return path.ends_with(".h5"); }

ino_t version_of(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

// Another worker that is alive, if the lease names one.
const Worker* other_holder_of(const std::string& lease) {
  std::ostringstream text;
  text << std::ifstream(lease).rdbuf();
  for (const Worker& worker : current_world()->workers) {
    const std::string line = "\npid " + std::to_string(worker.pid) + '\n';
    if (&worker != &current_worker() && text.str().find(line) != std::string::npos) return &worker;
  }
  return nullptr;
}

void check_replacement(World& world, const std::string& path, ino_t replaced) {
  const std::string name = name_in(path);
  if ((name == "run.h5" || name == "study.h5") && replaced != versions_seen[path])
    violate("a version of " + path + " was replaced by a worker that had not read it");
  const size_t seed = path.find("/seed-");
  uint64_t& latest = world.latest_writer.at(seed == std::string::npos ? 0 : path[seed + 6] - '0');
  if (tenure == 0 || (wrote_in_tenure && latest != tenure))
    violate(path + " was written by a worker that had lost its lease");
  latest = tenure;
  wrote_in_tenure = true;
  versions_seen[path] = version_of(path);
}

// One who was paused, or misled by a listing, may take a lease by mistake. That wastes only time.
void check_takeover(World& world, const std::string& lease) {
  const Worker* holder = other_holder_of(lease);
  if (holder == nullptr) return;
  ++world.takeovers;
  if (!holder->was_paused && !current_worker().was_paused && world.dealt[kStaleListing] == 0)
    violate(lease + " was taken from a worker that was alive and well");
}

int64_t serve(World& world, const Call& call, const std::function<int64_t()>& real) {
  const bool replaces = call.name == "rename" && is_result(call.path);
  const ino_t replaced = replaces ? version_of(call.path) : 0;
  if (call.name == "remove" && is_lease(call.path)) check_takeover(world, call.path);
  const int64_t result = call.name == "flush" ? 0 : real();
  if (result < 0) return result;
  if (replaces) check_replacement(world, call.path, replaced);
  if (call.name == "open" && is_result(call.path)) versions_seen[call.path] = version_of(call.path);
  if (call.name == "link" && is_lease(call.path)) {
    tenure = ++world.tenures;
    wrote_in_tenure = false;
  }
  if (call.name == "write") {
    const timespec now{world.time / kSecond, world.time % kSecond};
    futimens(call.descriptor, std::array{now, now}.data());
  }
  return result;
}

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

// NFS believes for up to a minute that a name is missing, until the client opens or changes the
// folder that would hold it.
bool is_believed_missing(World& world, const Call& call) {
  const bool looks = call.name == "open" || call.name == "stat" || call.name == "list";
  const bool opens = call.name == "open" || call.name == "list";
  std::erase_if(names_found_missing, [&](const auto& entry) {
    const std::string folder = folder_of(entry.first);
    return world.time - entry.second > 60 * kSecond || (opens && call.path == folder) ||
           (!looks && call.descriptor < 0 &&
            (call.path.starts_with(entry.first) || folder_of(call.path) == folder));
  });
  if (!looks) return false;
  std::string missing;
  for (std::string path = call.path; path.starts_with(current_root()); path = folder_of(path)) {
    if (version_of(path) == 0) {
      missing = path;
    } else if (names_found_missing.contains(path)) {
      if (world.deals(kStaleName, 1)) return true;
      names_found_missing.erase(path);
    }
  }
  if (!missing.empty()) names_found_missing[missing] = world.time;
  return false;
}

// A flush stands for the training before it too, which can outlast a lease that has no heartbeat.
Time latency_of(World& world, const Call& call) {
  if (call.name == "flush" && world.below(30) == 0) return world.up_to(150);
  return world.up_to(world.below(100) == 0 ? 2 : 0.01);
}

}  // namespace
}  // namespace simulation

int64_t interposer::on_call(const Call& call, const std::function<int64_t()>& real) {
  using namespace simulation;
  if (current_world() == nullptr || !call.path.starts_with(current_root())) return real();
  World& world = *current_world();
  const bool changes_folder =
      call.name == "link" || call.name == "rename" || call.name == "remove" || call.name == "mkdir";
  const uint64_t rarity = changes_folder ? 100 : 600;  // most races are around these
  if (world.deals(kKill, rarity)) std::_Exit(kKilledStatus);
  if (world.deals(kStop, rarity)) std::raise(SIGUSR1);
  if (world.deals(kPause, rarity / 2)) pause_for(80 * kSecond + world.up_to(120));
  let_time_pass(latency_of(world, call));

  if (world.deals(kError, failures_to_come > 0 ? 1 : rarity / 4)) {
    failures_to_come = failures_to_come > 0 ? failures_to_come - 1 : int(world.below(3));
    errno = world.below(2) == 0 ? ESTALE : EIO;
    return -1;
  }
  if (is_believed_missing(world, call)) {
    errno = ENOENT;
    return -1;
  }
  const int64_t result = serve(world, call, real);
  if (result < 0 || !changes_folder || !world.deals(kLostReply, 10)) return result;
  // The client gives up, or sends the request again and hears what the second try met.
  errno = world.below(2) == 0 ? EIO : call.name == "link" || call.name == "mkdir" ? EEXIST : ENOENT;
  return -1;
}

// Up to a minute old, as NFS allows, and even after the worker's own changes, which it does not.
void interposer::on_listing(const std::string& folder, std::vector<std::string>& names) {
  using namespace simulation;
  World* world = current_world();
  if (world == nullptr) return;
  const auto cached = cached_listings.find(folder);
  if (cached != cached_listings.end() && world->time - cached->second.taken < 60 * kSecond &&
      cached->second.names != names && world->deals(kStaleListing, 2)) {
    names = cached->second.names;
  } else {
    cached_listings[folder] = {world->time, names};
  }
}

std::string interposer::stream_path(const std::string& path) { return path; }
