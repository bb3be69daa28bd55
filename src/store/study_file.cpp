#include "store/study_file.h"

#include "core/limits.h"
#include "core/numbers.h"
#include "core/text.h"
#include "store/survey.h"

namespace helmholtz {
namespace {

using hdf5::Node;

template <class Text>
std::vector<std::string> each(const Study& study, const Text& text) {
  std::vector<std::string> texts(study.variants.size());
  std::ranges::transform(study.variants, texts.begin(), text);
  return texts;
}

// Labels and the seeds' coordinates are for readers. The program goes by this group.
void write_plan(const Node& plan, const Study& study, const Node& variants) {
  const auto ini = [](const Assignments& values) { return format_ini({.given = values}); };
  plan.add_texts("swept", each(study, [&](auto& v) { return ini(v.swept); }), variants);
  plan.add_texts("settings", each(study, [&](auto& v) { return ini(describe(v.settings)); }),
                 variants);
  plan.add_texts("resolved", each(study, [&](auto& v) { return ini(describe(v.resolved)); }),
                 variants);
  plan.add_texts("data_fingerprint", each(study, &StudyVariant::fingerprint), variants);
  plan.add_texts("folder", each(study, &StudyVariant::folder), variants);
  std::vector<uint64_t> steps(study.variants.size());
  std::ranges::transform(study.variants, steps.begin(), &StudyVariant::steps);
  plan.add_array("steps", steps.data(), {&variants});
  plan.add_texts("seeds", each(study, [](auto& v) { return format_ranges(v.seeds); }), variants);
  std::vector<uint8_t> retired(study.variants.size());
  std::ranges::transform(study.variants, retired.begin(), &StudyVariant::retired);
  plan.add_array("retired", retired.data(), {&variants});
}

void write_results(const Node& root, const Study& study, const std::vector<RunRecord>& runs,
                   const std::vector<const Node*>& axes) {
  std::map<std::string, History::Column> columns;
  const auto cell = [&](const std::string& name, const std::string& unit, size_t run) -> double& {
    auto& column = columns[name];
    column.unit = unit;
    column.values.resize(study.variants.size() * study.seeds.size(), kNotANumber);
    return column.values[runs[run].variant * study.seeds.size() +
                         size_t(std::ranges::lower_bound(study.seeds, runs[run].seed) -
                                study.seeds.begin())];
  };
  for (size_t r = 0; r < runs.size(); ++r) {
    cell("finished", "", r) = runs[r].state == RunState::finished ? 1 : 0;
    cell("diverged", "", r) = runs[r].state == RunState::diverged ? 1 : 0;
    for (const auto& [source, measured] : runs[r].results) {
      const std::string prefix = source == "valid" ? "" : replace_all(source, "-", "_") + "_";
      for (const Figure& figure : measured.figures)
        cell(prefix + figure.name, figure.unit, r) = figure.value;
    }
  }
  for (const auto& [name, column] : columns) {
    const Node dataset = root.add_array(name, column.values.data(), axes);
    if (!column.unit.empty()) dataset.set("units", column.unit);
  }
}

Study read_study_once(const fs::path& folder) {
  const fs::path path = study_file_in(folder);
  const std::string damaged =
      path.string() + " is damaged (delete it, and repeat the study's command to rebuild it)";
  const Node root = in_context(damaged, [&] { return Node::open(path); });
  check_format(root, path);
  return in_context(damaged, [&] {
    Study study{{}, root["seed"].values<uint64_t>()};
    const auto swept = root["plan/swept"].texts();
    const auto settings = root["plan/settings"].texts();
    const auto fingerprints = root["plan/data_fingerprint"].texts();
    const auto folders = root["plan/folder"].texts();
    const auto steps = root["plan/steps"].values<uint64_t>();
    // Of what was left to the data, format 1 has only the steps.
    const auto resolved = root["plan"].has("resolved") ? root["plan/resolved"].texts() : settings;
    const auto parse = [](const std::string& ini) { return parse_ini(ini, "its plan").given; };
    for (size_t v = 0; v < swept.size(); ++v) {
      study.variants.push_back({{parse(swept[v]), resolve_stored(parse(settings.at(v)))},
                                fingerprints.at(v),
                                resolve_stored(parse(resolved.at(v))),
                                folders.at(v)});
      study.variants.back().resolved.model.steps = steps.at(v);
      study.variants.back().seeds = study.seeds;
    }
    if (!root["plan"].has("seeds")) return study;
    const auto seeds = root["plan/seeds"].texts();
    const auto retired = root["plan/retired"].values<uint64_t>();
    for (size_t v = 0; v < swept.size(); ++v) {
      study.variants[v].seeds = parse_ranges(seeds.at(v), kMaxRuns);
      study.variants[v].retired = retired.at(v) != 0;
    }
    return study;
  });
}

}  // namespace

void add_seeds(std::vector<uint64_t>& seeds, const std::vector<uint64_t>& more) {
  std::vector<uint64_t> all;
  std::ranges::set_union(seeds, more, std::back_inserter(all));
  seeds = std::move(all);
}

fs::path run_folder(const fs::path& study_folder, const StudyVariant& variant, uint64_t seed) {
  return study_folder / variant.folder / fmt::format("seed-{}", seed);
}

Study read_study(const fs::path& folder) {
  return with_retries([&] { return read_study_once(folder); });
}

void write_study(const fs::path& folder, const Study& study, const std::vector<RunRecord>& runs) {
  replace_file(study_file_in(folder), [&](const fs::path& temporary) {
    hdf5::write(temporary, [&](const Node& root) {
      root.set_integer("format_version", kFormatVersion);
      const Node variants =
          root.add_scale("variant", each(study, [](auto& v) { return label_of(v.swept); }));
      const Node seeds = root.add_scale("seed", study.seeds);
      write_plan(root.add_group("plan"), study, variants);
      write_results(root, study, runs, {&variants, &seeds});
      write_records(root, runs);
    });
  });
}

}  // namespace helmholtz
