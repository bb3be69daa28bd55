#include "store/evaluation_file.h"

#include "core/text.h"

namespace helmholtz {
namespace {

// A name starts with the split or the file, and goes on with the request, as in test-1000-last.
std::optional<DataRole> split_in(const std::string& name) {
  for (const DataRole role : {DataRole::train, DataRole::valid, DataRole::test}) {
    if (name.starts_with(std::string(name_of(role)) + '-')) return role;
  }
  return std::nullopt;
}

Basis basis_in_format_1(const std::string& name, const std::string& subject,
                        const RunIdentity& run) {
  const std::string effort = name.substr(name.find('-') + 1);
  const std::optional<DataRole> own = split_in(name);
  return own ? basis_of_split(run, *own, effort)
             : basis_of_data(run, split(subject, " ").back(), effort);
}

}  // namespace

std::string subject_of(uint32_t parameters, const std::string& examples) {
  return fmt::format("{:08x} {}", parameters, examples);
}

std::vector<fs::path> evaluations_in(const fs::path& run_folder) {
  return files_in(run_folder / "evaluations", ".h5");
}

void write_evaluation(const fs::path& path, const StoredEvaluation& evaluation) {
  make_folder(path.parent_path());
  replace_file(path, [&](const fs::path& temporary) {
    hdf5::write(temporary, [&](const hdf5::Node& root) {
      root.set_integer("format_version", kFormatVersion);
      root.set("subject", evaluation.subject);
      root.set_integer("step", evaluation.step);
      root.set("role", name_of(evaluation.basis.role));
      root.set("data", evaluation.basis.data);
      root.set("space", evaluation.basis.space);
      root.set("request", evaluation.basis.effort);
      write_tally(root.add_group("progress"), evaluation.progress);
      write_figures(root.add_group("results"), evaluation.figures);
    });
  });
}

std::optional<StoredEvaluation> read_evaluation(const fs::path& path) {
  try {
    return with_retries([&] {
      const auto root = hdf5::Node::open(path);
      check_format(root, path);
      const Basis basis = root.has_attribute("role")
                              ? Basis{role_named(root.text("role")), root.text("data"),
                                      root.text("space"), root.text("request")}
                              : Basis{};
      return StoredEvaluation{root.text("subject"), uint64_t(root.integer("step")), basis,
                              read_tally(root["progress"]), read_figures(root["results"])};
    });
  } catch (const NewerFormat&) {
    throw;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::map<std::string, StoredEvaluation> current_evaluations(
    const fs::path& run_folder, const std::function<uint32_t(Parameters)>& checksum_for,
    const RunIdentity& run) {
  std::map<std::string, StoredEvaluation> current;
  std::map<Parameters, uint32_t> checksums;
  for (const fs::path& path : evaluations_in(run_folder)) {
    const std::string name = path.stem();
    if (name.find("-step-") != std::string::npos) continue;  // a snapshot's
    auto stored = read_evaluation(path);
    if (!stored || stored->figures.empty()) continue;
    if (stored->basis.data.empty()) stored->basis = basis_in_format_1(name, stored->subject, run);
    const Parameters which = name.ends_with("-last") ? Parameters::last : Parameters::best;
    if (!checksums.contains(which)) checksums[which] = checksum_for(which);
    const std::optional<DataRole> own = split_in(name);
    if (stored->subject.starts_with(subject_of(checksums[which], "")) &&
        (!own || stored->basis.data == basis_of_split(run, *own, "").data)) {
      current[name] = *stored;
    }
  }
  return current;
}

}  // namespace helmholtz
