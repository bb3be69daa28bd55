#include "store/run_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "core/text.h"
#include "experiment/experiment.h"
#include "formats/checksum.h"
#include "models/family.h"
#include "models/optimizer.h"
#include "store/profile_group.h"

namespace helmholtz {
namespace {

using hdf5::Node;

constexpr std::array<std::string_view, 4> kStatusNames{"running", "stopped", "finished",
                                                       "diverged"};

template <class T>
void write_list(const Node& group, const std::string& name, const std::vector<T>& values) {
  const Node scale = group.add_scale(name + "_index", values.size());
  group.add_array(name, values.data(), {&scale});
}

// Axes live at the root, where every group can see them.
class ParameterWriter {
 public:
  explicit ParameterWriter(const Node& root) : root_(root) {}

  void write(const State& state, const std::string& prefix) {
    for (const Array& array : state.arrays()) {
      if (array.internal()) continue;
      std::vector<const Node*> axes(array.axes.size());
      std::ranges::transform(array.axes, axes.begin(), [&](const Axis& a) { return &scale(a); });
      root_.add_array(prefix + array.name, without_padding(state[array.name]).data(), axes);
    }
  }

 private:
  const Node& scale(const Axis& axis) {
    if (!scales_.contains(axis.name))
      scales_.emplace(axis.name, root_.add_scale(axis.name, axis.size));
    return scales_.at(axis.name);
  }

  const Node& root_;
  std::map<std::string, Node> scales_;
};

void write_identity(const Node& root, const RunIdentity& identity) {
  const Assignments settings = describe(identity.settings);
  root.set_integer("format_version", kFormatVersion);
  root.set("model", settings.at("model"));
  root.set_integer("seed", identity.settings.model.seed);
  root.set_integer("steps", identity.settings.model.steps);
  root.set_integer("data_width", identity.width);
  root.set("data_fingerprint", identity.fingerprint);
  root.set("settings", format_ini({.given = settings}));
  root.set("platforms", fmt::format("{}", fmt::join(identity.platforms, "\n")));
  if (identity.parent.checksum.empty()) return;
  root.set("parent", identity.settings.data.from);
  root.set("parent_checksum", identity.parent.checksum);
  root.set_integer("parent_step", identity.parent.step);
  root.set("fitted_rows", fmt::format("{}", fmt::join(identity.parent.training_rows, "\n")));
}

Parent read_parent(const Node& root) {
  if (!root.has_attribute("parent")) return {};
  return {root.text("parent_checksum"), uint64_t(root.integer("parent_step")),
          split(root.text("fitted_rows"), "\n")};
}

void write_history(const Node& root, const History& history, const DataSettings& data) {
  const Node group = root.add_group("statistics");
  group.set("split", validates_on_generator(data)
                         ? "generator"
                         : (has_validation(data) ? "validation" : "training"));
  const Node steps = group.add_scale("step", history.steps);
  for (const History::Column& column : history.columns) {
    const Node dataset = group.add_array(column.name, column.values.data(), {&steps});
    if (!column.unit.empty()) dataset.set("units", column.unit);
  }
}

void write_checkpoint(const Node& group, const Checkpoint& checkpoint) {
  group.set_integer("step", checkpoint.step);
  group.set_integer("statistics_rows", checkpoint.history.steps.size());
  write_list(group, "state", checkpoint.state.packed());
  if (!checkpoint.per_shard.empty()) write_list(group, "per_shard", checkpoint.per_shard);
  if (checkpoint.best) write_list(group, "best", checkpoint.best->packed());
  for (const auto& [name, partial] : checkpoint.evaluations) {
    write_tally(group.add_group("evaluations/" + name), partial);
  }
}

template <class Open>
Node open_run(const fs::path& path, const Open& open) {
  Node root = in_context(path.string() + " is damaged, or not a run file", open);
  check_format(root, path);
  return root;
}

}  // namespace

fs::path snapshot_file_in(const fs::path& folder, uint64_t step) {
  return folder / "snapshots" / fmt::format("step-{:013}.h5", step);
}

std::vector<fs::path> snapshots_in(const fs::path& folder) {
  return files_in(folder / "snapshots", ".h5");
}

std::string_view name_of(Status status) { return kStatusNames.at(size_t(status)); }

uint32_t checksum_of(const State& parameters) { return checksum(bytes_of(parameters.packed())); }

uint64_t Checkpoint::work_mark() const {
  uint64_t work = step + history.steps.size();
  for (const auto& [name, partial] : evaluations) work += partial.blocks << 32U;
  return work;
}

void write_figures(const Node& node, const Figures& figures) {
  for (const Figure& figure : figures) node.set_number(figure.key(), figure.value);
}

Figures read_figures(const Node& node) {
  Figures figures;
  for (const std::string& key : node.attributes())
    figures.push_back(figure_from_key(key, node.number(key)));
  return figures;
}

void write_tally(const Node& group, const PartialTally& partial) {
  group.set_integer("blocks", partial.blocks);
  group.set_integer("block_rows", partial.block_rows);
  group.set_integer("quantities", partial.tally.sums.size() / 2);
  write_list(group, "sums", partial.tally.sums);
}

PartialTally read_tally(const Node& group) {
  PartialTally partial{uint64_t(group.integer("blocks")), Tally()};
  partial.tally.sums = group["sums"].values<double>();
  if (group.has_attribute("block_rows")) partial.block_rows = uint64_t(group.integer("block_rows"));
  return partial;
}

void write_run_file(const fs::path& path, const RunIdentity& identity, const Profile& profile,
                    const RunView& view, const Checkpoint* checkpoint) {
  hdf5::write(path, [&](const Node& root) {
    write_identity(root, identity);
    write_profile(root, profile);
    root.set("status", name_of(view.status));
    if (view.status == Status::finished)
      root.set("ended_by", view.step < identity.settings.model.steps ? "patience" : "steps");
    root.set_integer("step", view.step);
    if (!view.history.steps.empty()) {
      const auto valid = view.results.find("valid");  // only a finished run has it
      const Figures row = valid != view.results.end()
                              ? valid->second
                              : view.history.row(view.history.steps.size() - 1);
      const Figure* latest = find_figure(row, criterion_of(identity.settings).figure);
      root.set("latest_figure", latest->key());
      root.set_number("latest_value", latest->value);
    }
    ParameterWriter parameters(root);
    parameters.write(view.best ? *view.best : view.last, "");
    if (view.best) parameters.write(view.last, "last/");
    write_history(root, view.history, identity.settings.data);
    for (const auto& [split, figures] : view.results) {
      write_figures(root.add_group("results/" + split), figures);
    }
    if (checkpoint == nullptr) return;
    write_checkpoint(root.add_group("resume"), *checkpoint);
    write_logbook(root, checkpoint->logbook);
  });
}

void check_format(const Node& root, const fs::path& path) {
  const int64_t version = in_context(path.string() + " is damaged", [&] {
    return root.has_attribute("format_version") ? root.integer("format_version") : 0;
  });
  if (version <= 0)
    refuse("{} was not written by helmholtz: it has no format_version", path.string());
  if (version > kFormatVersion) {
    throw NewerFormat(
        fmt::format("{} has format {}, and this version reads up to {}: use a newer helmholtz",
                    path.string(), version, kFormatVersion));
  }
}

RunFile::RunFile(const fs::path& path)
    : path_(path),
      root_(with_retries([&] { return open_run(path, [&] { return Node::open(path); }); })) {}

RunFile::RunFile(const fs::path& path, std::string_view bytes)
    : path_(path), root_(open_run(path, [&] { return Node::open_image(bytes); })) {}

// On NFS a file can no longer be read once another host has replaced it, and is then opened anew.
template <class Read>
auto RunFile::guarded(const Read& read) const {
  bool failed = false;
  return with_retries([&] {
    if (std::exchange(failed, true)) root_.reopen(path_);
    return in_context(path_.string() + " is damaged, or not a run file", read);
  });
}

RunHeader RunFile::header() const {
  return guarded([&] {
    RunHeader header{enum_named<Status>(kStatusNames, root_.text("status")),
                     uint64_t(root_.integer("step")),
                     uint64_t(root_.integer("steps")),
                     std::nullopt,
                     split(root_.text("platforms"), "\n"),
                     read_logbook(root_)};
    if (root_.has_attribute("latest_figure")) {
      header.latest = figure_from_key(root_.text("latest_figure"), root_.number("latest_value"));
    }
    return header;
  });
}

const RunIdentity& RunFile::identity() const {
  if (identity_) return *identity_;
  return identity_.emplace(guarded([&] {
    return RunIdentity{resolve_stored(parse_ini(root_.text("settings"), "its settings").given),
                       size_t(root_.integer("data_width")), root_.text("data_fingerprint"),
                       split(root_.text("platforms"), "\n"), read_parent(root_)};
  }));
}

Profile RunFile::profile() const {
  const RunIdentity& run = identity();
  return guarded([&] { return read_profile(root_, run.settings.data, run.width); });
}

History RunFile::history() const {
  return guarded([&] {
    const Node group = root_["statistics"];
    History history{group["step"].values<uint64_t>(), {}};
    for (const std::string& name : group.children()) {
      if (name == "step") continue;
      const Node dataset = group[name];
      history.columns.push_back({name, dataset.has_attribute("units") ? dataset.text("units") : "",
                                 dataset.values<double>()});
      if (history.columns.back().values.size() != history.steps.size()) {
        refuse("the statistics differ in length");
      }
    }
    return history;
  });
}

Results RunFile::results() const {
  return guarded([&] {
    Results results;
    if (!root_.has("results")) return results;
    const Node group = root_["results"];
    for (const std::string& split : group.children()) results[split] = read_figures(group[split]);
    return results;
  });
}

State RunFile::parameters(Parameters which) const {
  State state = blank_state(identity().settings, identity().width, 0);
  guarded([&] {
    const std::string prefix = which == Parameters::last && root_.has("last") ? "last/" : "";
    for (const Array& array : state.arrays()) {
      if (!array.internal()) root_[prefix + array.name].read_into(state[array.name]);
    }
  });
  return state;
}

uint32_t RunFile::checksum(Parameters which) const { return checksum_of(parameters(which)); }

Checkpoint RunFile::checkpoint() const {
  const RunIdentity& run = identity();
  Checkpoint checkpoint{
      .state = blank_state(run.settings, run.width, moments_of(run.settings.model.optimizer.kind)),
      .history = history()};
  guarded([&] {
    const Node group = root_["resume"];
    checkpoint.logbook = read_logbook(root_);
    checkpoint.step = uint64_t(group.integer("step"));
    const auto rows = size_t(group.integer("statistics_rows"));
    while (checkpoint.history.steps.size() > rows) checkpoint.history.drop_last();
    checkpoint.state.unpack(group["state"].values<float>());
    if (group.has("per_shard")) checkpoint.per_shard = group["per_shard"].values<float>();
    if (!checkpoint.per_shard.empty() &&
        checkpoint.per_shard.size() !=
            run.settings.loop.shards * checkpoint.state.per_shard().size())
      refuse("its shards' own arrays have the wrong shape");
    if (group.has("best"))
      checkpoint.best.emplace(blank_state(run.settings, run.width, 0))
          .unpack(group["best"].values<float>());
    if (!group.has("evaluations")) return;
    for (const std::string& name : group["evaluations"].children()) {
      checkpoint.evaluations[name] = read_tally(group["evaluations/" + name]);
    }
  });
  return checkpoint;
}

void RunFile::verify() const {
  header();
  results();
  profile();
  checkpoint();
  parameters(Parameters::best);
  parameters(Parameters::last);
}

}  // namespace helmholtz
