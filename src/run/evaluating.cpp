#include "run/evaluating.h"

#include <list>

#include "core/limits.h"
#include "data/real_rows.h"
#include "formats/checksum.h"
#include "formats/readers.h"
#include "models/baseline.h"
#include "models/ensemble.h"
#include "models/family.h"
#include "store/ensembles.h"
#include "store/evaluation_file.h"

namespace helmholtz {
namespace {

struct Subject {
  Examples examples;
  std::string split;
  EvaluationRequest request;
  EvaluationKey key;
};

std::string plain_stem(const std::string& source) {
  const fs::path path = file_of(source);
  std::string stem =
      (path.has_filename() ? path : path.parent_path()).filename().string().substr(0, 40);
  stem = stem.substr(0, stem.find('.', 1));
  std::ranges::replace_if(
      stem, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return stem;
}

Subject prepare(const TrainedModel& model, const EvaluateOptions& options, DataLoader& loader) {
  const DataSettings& data = model.settings().data;
  const std::string& source = options.data.source;
  Subject subject;
  Basis& basis = subject.key.basis;
  if (!source.empty()) {
    LaterData later = examples_for(model, loader, options.data);
    subject = {std::move(later.examples), plain_stem(source)};
    basis = basis_of_data(model.identity, later.fingerprint, "");
  } else {
    if (options.data.header || options.data.index)
      refuse("--header and --index apply only with --data");
    const DataRole role = !data.test.empty()
                              ? DataRole::test
                              : (has_validation(data) ? DataRole::valid : DataRole::train);
    const Dataset& own = own_dataset(model, loader);
    subject = {role == DataRole::test ? own.test : own.valid, std::string(name_of(role))};
    basis = basis_of_split(model.identity, role, "");
  }
  EvaluationRequest& request = subject.request = options.request;
  request.rows = subject.examples.count();
  model.family().complete_request(model.fitted(), request);
  if (options.examples > 0) {
    request.rows = std::min(request.rows, options.examples);
  } else if (subject.examples.binary() && !subject.examples.cost_offsets.empty() &&
             subject.examples.counted.rows() == 0) {
    // The generator has no end, so the effort must have one.
    request.rows = std::min(
        request.rows,
        std::max<size_t>(2000, 5'000'000 / (request.samples.is_auto() ? 1000 : *request.samples)));
  }

  basis.effort = request.samples.is_auto() ? "annealed" : std::to_string(*request.samples);
  if (options.examples > 0) basis.effort += fmt::format("-first{}", request.rows);
  if (request.annealing_steps > 0) basis.effort += fmt::format("-steps{}", request.annealing_steps);
  if (options.request.exact) basis.effort += "-exact";
  if (options.parameters == Parameters::last) basis.effort += "-last";
  subject.key.name = fmt::format(
      "{}{}-{}", subject.split,
      source.empty() ? "" : fmt::format("_{:08x}", checksum(anchor_source(source, "."))),
      basis.effort);
  return subject;
}

// A run of format 1 did not store what the baseline needs, and its training data may be gone.
Figures baseline_of(const TrainedModel& model, const Subject& subject, DataLoader& loader) {
  const Profile* profile = &model.profile;
  try {
    if (!profile->whitens() && profile->means.empty())
      profile = &own_dataset(model, loader).profile;
  } catch (const InputError&) {
    return {};
  }
  const double baseline = baseline_log_likelihood(*profile, subject.examples, subject.request.rows);
  Figures figures{{"baseline_log_likelihood", "nats", baseline}};
  const double log_jacobian =
      profile->whitens()
          ? log_jacobian_to_data_units(
                subject.examples.values.view().slice(0, subject.request.rows), *profile)
          : kNotANumber;
  if (!std::isnan(log_jacobian))
    figures.push_back({"baseline_log_likelihood_of_raw_data", "nats", baseline + log_jacobian});
  return figures;
}

// An evaluation that all ranks of a team have made ready.
struct Task {
  Measurement result;
  Subject subject;
  Evaluation evaluation;
  Figures baseline;
  fs::path path;
  uint32_t parameters = 0;  // their checksum

  // The other members of a mixture. Whitening may have given each its own axes.
  std::list<TrainedModel> others;
  std::list<Examples> whitened;

  Task(const std::vector<fs::path>& runs, const EvaluateOptions& options, DataLoader& loader,
       const Team& team) {
    const TrainedModel& first = result.model;
    team.together([&] {
      open(runs[0], options, loader);
      require_working_memory(double(runs.size() * first.parameters.values().size_bytes()),
                             "--ensemble");
      std::vector<EnsembleMember> members{{first.fitted(), subject.examples}};
      std::vector<uint32_t> checksums{parameters};
      for (const fs::path& run : std::span(runs).subspan(1)) {
        const TrainedModel& model = others.emplace_back(open_trained(run, options.parameters));
        const bool own_axes = model.profile.whitens() &&
                              !model.profile.whitening.has_axes_of(first.profile.whitening);
        members.push_back({model.fitted(), own_axes ? whitened.emplace_back(
                                                          prepare(model, options, loader).examples)
                                                    : subject.examples});
        checksums.push_back(model.checksum());
      }
      parameters = checksum_of_members(checksums);
      evaluation = plan_ensemble_evaluation(members, subject.request);
    });
    path = evaluation_file_in(folder_of_run(first.file).parent_path(), subject.key.name);
  }

  Task(const fs::path& run, const EvaluateOptions& options, DataLoader& loader, const Team& team) {
    const TrainedModel& model = result.model;
    team.together([&] {
      open(run, options, loader);
      evaluation = model.fitted().plan_evaluation(subject.examples, subject.request);
    });
    result.remarks = evaluation.remarks;
    const bool snapshot = model.file.filename() != "run.h5";
    path =
        evaluation_file_in(folder_of_run(model.file),
                           subject.key.name + (snapshot ? "-" + model.file.stem().string() : ""));
  }
  Task(const Task&) = delete;  // the evaluation refers to the other members

 private:
  void open(const fs::path& run, const EvaluateOptions& options, DataLoader& loader) {
    result.model = open_trained(run, options.parameters);
    subject = prepare(result.model, options, loader);
    baseline = baseline_of(result.model, subject, loader);
    parameters = result.model.checksum();
    result.split = subject.split;
  }
};

// False if it was stopped.
bool carry_out(Task& task, const EvaluateOptions& options, bool store, const Team& team,
               const Host& host) {
  const TrainedModel& model = task.result.model;
  const Evaluation& evaluation = task.evaluation;
  StoredEvaluation stored{subject_of(task.parameters, fingerprint_of(task.subject.examples)),
                          model.header.step, task.subject.key.basis};
  const auto read_own = [&] {
    const auto found = read_evaluation(task.path);
    return found && found->subject == stored.subject ? *found : StoredEvaluation{};
  };
  team.from_leader([&] { stored.progress = read_own().progress; });
  team.broadcast(stored.progress.blocks);
  team.broadcast(stored.progress.block_rows);
  team.broadcast(stored.progress.tally.sums);
  if (team.leads() && stored.progress.blocks > 0 && evaluation.continues(stored.progress) &&
      stored.progress.blocks <
          evaluation.next_pause(stored.progress.blocks, stored.progress.tally)) {
    host.note(fmt::format(
        "Resuming the evaluation of {} at {}%",
        (task.others.empty() ? model.file : task.path.parent_path().parent_path()).string(),
        100 * stored.progress.blocks / evaluation.blocks));
  }

  // Another command may be storing the same evaluation, and its result must stay.
  Pacer pacer(team, host, options.checkpoint_every);
  const uint64_t blocks_before = stored.progress.blocks;
  const auto save = [&] {
    pacer.save([&] {
      if (read_own().figures.empty()) write_evaluation(task.path, stored);
      if (stored.progress.blocks != blocks_before) host.saved_work();
    });
  };
  const auto show = [&](const Progress& progress) {
    if (team.leads()) host.show(progress);
  };
  if (!pacer.complete(evaluation, stored.progress, save, show)) {
    save();
    return false;
  }
  stored.figures = evaluation.conclude(stored.progress.tally);
  stored.figures.insert(stored.figures.end() - 1, task.baseline.begin(), task.baseline.end());
  task.result.figures = stored.figures;
  pacer.save([&] {
    const StoredEvaluation found = read_own();
    const bool up_to_date =
        found.figures.size() == stored.figures.size() && found.basis == stored.basis;
    if (store && !up_to_date) {
      write_evaluation(task.path, stored);
      host.saved_work();
    }
    std::error_code ignored;
    if (!store && found.figures.empty() && !found.subject.empty() && fs::remove(task.path, ignored))
      fs::remove(task.path.parent_path(), ignored);
  });
  return true;
}

std::optional<Measurement> spread_out(Task& task, const EvaluateOptions& options, bool store,
                                      const Team& world, const Host& host, size_t cores) {
  bool complete = false;
  world.spread(cores, std::min<size_t>(cores, task.evaluation.blocks),
               [&](const Team& team) { complete = carry_out(task, options, store, team, host); });
  if (!complete) return std::nullopt;
  return std::move(task.result);
}

}  // namespace

EvaluationKey evaluation_key(const TrainedModel& model, const EvaluateOptions& options,
                             DataLoader& loader) {
  return prepare(model, options, loader).key;
}

std::optional<Measurement> evaluate_run(const fs::path& run, const EvaluateOptions& options,
                                        bool store, DataLoader& loader, const Team& world,
                                        const Host& host, size_t cores) {
  Task task(run, options, loader, world);
  if (world.leads()) std::ranges::for_each(loader.take_accounts(), host.note);
  return spread_out(task, options, store, world, host, cores);
}

std::optional<Measurement> evaluate_ensemble(const std::vector<fs::path>& runs,
                                             const EvaluateOptions& options, DataLoader& loader,
                                             const Team& world, const Host& host, size_t cores) {
  Task task(runs, options, loader, world);
  if (world.leads()) std::ranges::for_each(loader.take_accounts(), host.note);
  return spread_out(task, options, true, world, host, cores);
}

WorkList evaluation_work(const std::vector<fs::path>& files, const EvaluateOptions& options,
                         size_t ranks, DataLoader& loader) {
  WorkList list{
      std::vector<size_t>(files.size(), divide_up(ranks, std::max<size_t>(files.size(), 1))),
      {},
      {}};
  list.seems_done = [](size_t /*run*/) { return false; };
  list.attempt = [&](size_t run, const Team& team, const Host& host) {
    Task task(files[run], options, loader, team);
    std::unique_ptr<Lease> lease;
    const bool claimed = team.from_leader([&] {
      make_folder(task.path.parent_path());
      lease = Lease::claim(task.path);
      return lease != nullptr;
    });
    return !claimed || carry_out(task, options, true, team, host);
  };
  return list;
}

}  // namespace helmholtz
