#include "run/evaluating.h"

#include "formats/checksum.h"
#include "formats/readers.h"
#include "models/helmholtz/enumeration.h"
#include "models/model.h"
#include "store/evaluation_file.h"

namespace helmholtz {
namespace {

struct Subject {
  Examples examples;
  std::string split;
  EvaluationRequest request;
  std::string name;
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
  Subject subject;
  if (!options.data.empty()) {
    subject = {examples_for(model, loader, options.data), plain_stem(options.data)};
  } else if (!data.test.empty()) {
    subject = {own_dataset(model, loader).test, "test"};
  } else {
    subject = {own_dataset(model, loader).valid, "valid"};
  }
  if (model.is_energy() && options.exact) refuse("--exact applies only to the Helmholtz machine");
  if (!model.is_energy() && options.annealing_steps > 0)
    refuse("--annealing-steps applies only to the energy model");

  EvaluationRequest& request = subject.request;
  request = {subject.examples.count(), options.samples, options.exact, options.annealing_steps};
  if (request.samples == 0) request.samples = model.is_energy() ? 256 : 1000;
  if (!model.is_energy())
    request.exact = options.exact || Enumeration::is_cheap(machine_in(model.parameters));
  if (options.examples > 0) {
    request.rows = std::min(request.rows, options.examples);
  } else if (!subject.examples.luck.empty()) {  // the generator has no end, so the effort must
    request.rows = std::min(request.rows, std::max<size_t>(2000, 5'000'000 / request.samples));
  }

  subject.name = subject.split;
  if (!options.data.empty())
    subject.name += fmt::format("_{:08x}", checksum(anchor_source(options.data, ".")));
  subject.name += fmt::format("-{}", request.samples);
  if (options.examples > 0) subject.name += fmt::format("-first{}", request.rows);
  if (options.annealing_steps > 0) subject.name += fmt::format("-steps{}", options.annealing_steps);
  if (options.exact) subject.name += "-exact";
  if (options.parameters == Parameters::last) subject.name += "-last";
  return subject;
}

std::string serialise(const PartialTally& progress) {
  std::vector<double> numbers = progress.tally.sums;
  numbers.push_back(double(progress.blocks));
  return std::string(bytes_of(numbers));
}

PartialTally deserialise(const std::string& bytes) {
  std::vector<double> numbers(bytes.size() / sizeof(double));
  bytes.copy(reinterpret_cast<char*>(numbers.data()), bytes.size());
  PartialTally progress{uint64_t(numbers.back()), Tally()};
  progress.tally.sums.assign(numbers.begin(), numbers.end() - 1);
  return progress;
}

}  // namespace

std::string evaluation_name(const TrainedModel& model, const EvaluateOptions& options,
                            DataLoader& loader) {
  return prepare(model, options, loader).name;
}

std::optional<Measurement> evaluate_run(const fs::path& run, const EvaluateOptions& options,
                                        bool store, DataLoader& loader, const Team& team,
                                        const Host& host) {
  Measurement result;
  const TrainedModel& model = result.model;
  Subject subject;
  Evaluation evaluation;
  team.together([&] {
    result.model = open_trained(run, options.parameters);
    subject = prepare(model, options, loader);
    evaluation = plan_evaluation(model.settings().model, model.settings().data, model.parameters,
                                 subject.examples, subject.request);
  });
  result.split = subject.split;
  result.samples = subject.request.samples;
  const bool snapshot = model.file.filename() != "run.h5";
  const fs::path path =
      evaluation_file_in(folder_of_run(model.file),
                         snapshot ? subject.name + "-" + model.file.stem().string() : subject.name);
  StoredEvaluation stored{
      fmt::format("{:08x} {}", model.checksum(), fingerprint_of(subject.examples)),
      model.header.step};
  bool was_complete = false;
  stored.progress = deserialise(team.from_leader([&] {
    const auto found = read_evaluation(path);
    const bool same = found && found->subject == stored.subject;
    was_complete = same && !found->figures.empty() && found->step == stored.step;
    return serialise(same ? found->progress : PartialTally{});
  }));
  if (stored.progress.blocks > 0 && stored.progress.blocks < evaluation.blocks && team.leads()) {
    host.note(fmt::format("Resuming the evaluation of {} at {}%", run.string(),
                          100 * stored.progress.blocks / evaluation.blocks));
  }

  Pacer pacer(team, host, options.checkpoint_every);
  const auto save = [&] { pacer.save([&] { write_evaluation(path, stored); }); };
  const auto show = [&](const Progress& progress) {
    if (team.leads()) host.show(progress);
  };
  if (!pacer.complete(evaluation, stored.progress, save, show)) {
    save();
    return std::nullopt;
  }
  stored.figures = result.figures = evaluation.conclude(stored.progress.tally);
  pacer.save([&] {
    std::error_code ignored;
    if (store && !was_complete) write_evaluation(path, stored);
    if (!store && !was_complete && fs::remove(path, ignored))
      fs::remove(path.parent_path(), ignored);
  });
  return result;
}

WorkList evaluation_work(const std::vector<fs::path>& files, const EvaluateOptions& options,
                         size_t ranks, DataLoader& loader) {
  WorkList list{
      std::vector<size_t>(files.size(), divide_up(ranks, std::max<size_t>(files.size(), 1))),
      {},
      {}};
  list.seems_done = [](size_t /*run*/) { return false; };
  list.attempt = [&](size_t run, const Team& team, const Host& host) {
    std::unique_ptr<Lease> lease;
    const std::string standing = team.from_leader([&] {
      lease = Lease::claim(files[run].parent_path() / "evaluations");
      return std::string(lease ? "open" : "held");
    });
    return standing == "held" || evaluate_run(files[run], options, true, loader, team, host);
  };
  return list;
}

}  // namespace helmholtz
