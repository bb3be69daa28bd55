#include "store/run_records.h"

#include <map>
#include <sstream>

#include "core/text.h"
#include "experiment/experiment.h"
#include "experiment/options.h"
#include "store/evaluation_file.h"
#include "store/survey.h"

namespace helmholtz {
namespace {

// A record is stored as its words, which most runs have in common, and its numbers.
constexpr char kWordEnd = '\x1f';

// Calls `visit` with each of a record's numbers, always in one order.
template <class Visit>
void for_each_number(RunRecord& run, const Visit& visit) {
  visit(run.progress.done);
  visit(run.progress.total);
  visit(run.cpu_seconds);
  visit(run.wall_seconds);
  if (run.progress.latest) visit(run.progress.latest->value);
  for (auto& [source, measured] : run.results) {
    for (Figure& figure : measured.figures) visit(figure.value);
  }
}

std::string words_of(const RunRecord& run) {
  std::vector<std::string> words{std::string(name_of(run.state)), run.remark,
                                 run.progress.latest.value_or(Figure{}).key()};
  for (const auto& [source, measured] : run.results) {
    const Basis& basis = measured.basis;
    std::string keys;
    for (const Figure& figure : measured.figures) keys += figure.key() + ' ';
    words.insert(words.end(), {source, std::string(name_of(basis.role)), basis.data, basis.space,
                               basis.effort, keys});
  }
  std::string text;
  for (const std::string& word : words) text += word + kWordEnd;
  return text;
}

RunRecord record_with_words(const std::string& text) {
  std::vector<std::string> words;
  std::istringstream stream(text);
  for (std::string word; std::getline(stream, word, kWordEnd);) words.push_back(word);
  if (words.size() % 6 != 3) refuse("a record is cut short");
  RunRecord run{
      .state = words[0] == name_of(RunState::finished) ? RunState::finished : RunState::diverged,
      .remark = words[1]};
  if (!words[2].empty()) run.progress.latest = figure_from_key(words[2], 0);
  for (size_t w = 3; w < words.size(); w += 6) {
    Measured& measured = run.results[words[w]];
    measured.basis = {role_named(words[w + 1]), words[w + 2], words[w + 3], words[w + 4]};
    for (const std::string& key : split(words[w + 5], " ")) {
      if (!key.empty()) measured.figures.push_back(figure_from_key(key, 0));
    }
  }
  return run;
}

KnownRuns records_in(const hdf5::Node& group) {
  std::vector<RunRecord> blanks;
  for (const std::string& words : group["words"].texts())
    blanks.push_back(record_with_words(words));
  const auto stamps = group["stamp"].values<uint64_t>();
  const auto wordings = group["wording"].values<uint64_t>();
  const auto numbers = group["numbers"].values<double>();
  KnownRuns known;
  size_t next = 0;
  for (size_t r = 0; r < stamps.size(); ++r) {
    RunRecord& run = known[stamps[r]] = blanks.at(wordings.at(r));
    run.stamp = stamps[r];
    for_each_number(run, [&]<class T>(T& number) { number = T(numbers.at(next++)); });
  }
  return known;
}

}  // namespace

std::string plan_of(const StudyVariant& variant) {
  Assignments asked = describe(variant.resolved);
  std::erase_if(asked, [](const auto& entry) {
    return find_option(entry.first).role == Role::operational && entry.first != "image-shape";
  });
  return format_ini({.given = asked}) + variant.fingerprint;
}

uint64_t stamp_of(const fs::path& run_file, const std::string& plan) {
  const auto version_of = [](const fs::path& file) -> std::string {
    const auto status = status_of(file);
    if (!status) return "";
    return fmt::format(" {} {} {} {}.{}", file.filename().string(), status->st_ino, status->st_size,
                       status->st_mtim.tv_sec, status->st_mtim.tv_nsec);
  };
  std::string versions = version_of(run_file);
  if (versions.empty()) return 0;
  const fs::path folder = run_file.parent_path();
  for (const fs::path& evaluation : evaluations_in(folder)) versions += version_of(evaluation);
  return std::hash<std::string>()(plan + folder.filename().string() + versions) | 1U;
}

void write_records(const hdf5::Node& root, const std::vector<RunRecord>& runs) {
  std::vector<uint64_t> stamps;
  std::vector<uint64_t> wordings;
  std::vector<double> numbers;
  std::map<std::string, size_t> places;
  std::vector<std::string> words;
  for (RunRecord run : runs) {
    if (run.stamp == 0) continue;
    const auto [place, fresh] = places.emplace(words_of(run), places.size());
    if (fresh) words.push_back(place->first);
    stamps.push_back(run.stamp);
    wordings.push_back(place->second);
    for_each_number(run, [&](auto number) { numbers.push_back(double(number)); });
  }
  if (stamps.empty()) return;
  const hdf5::Node group = root.add_group("records");
  const hdf5::Node records = group.add_scale("record", stamps.size());
  const hdf5::Node places_of_numbers = group.add_scale("number", numbers.size());
  group.add_array("stamp", stamps.data(), {&records});
  group.add_array("wording", wordings.data(), {&records});
  group.add_array("numbers", numbers.data(), {&places_of_numbers});
  group.add_texts("words", words, group.add_scale("distinct_wording", words.size()));
}

KnownRuns read_records(const fs::path& study_folder) {
  try {
    return with_retries([&] {
      const auto root = hdf5::Node::open(study_file_in(study_folder));
      return root.has("records") ? records_in(root["records"]) : KnownRuns();
    });
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace helmholtz
