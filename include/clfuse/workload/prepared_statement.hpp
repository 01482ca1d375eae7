// One statement of a workload, built, and with memory that stays from run to run.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "clfuse/launch/executable.hpp"
#include "clfuse/workload/script.hpp"
#include "clfuse/workload/supports.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// A statement's operands, in the given storage of each buffer.
class StatementOperands {
 public:
  StatementOperands() = default;
  StatementOperands(const Statement& statement, const Script& script,
                    const List<std::shared_ptr<Storage>>& storages)
      : operands_(statement.operands) {
    for (int at = 0; at < operands_.size(); ++at) {
      pointers_.add(&operands_[at]);
      const int buffer = statement.buffers[at];
      if (buffer == none) continue;
      operands_[at].storage = storages[buffer];
      operands_[at].is_constant = script.buffers[buffer].constant && !statement.once;
    }
  }
  StatementOperands(StatementOperands&&) = default;
  StatementOperands& operator=(StatementOperands&&) = default;

  Operands operands() const { return pointers_; }

 private:
  List<Operand> operands_;
  List<const Operand*> pointers_;
};

class PreparedStatement : StatementOperands, Executable {
 public:
  /// A place where its launches find a storage.
  struct Need {
    Storage** place = nullptr;
    int buffer = none;  ///< Or else it is a temporary of so many bytes.
    std::int64_t bytes = 0;
  };

  PreparedStatement() = default;
  PreparedStatement(const Statement& statement, const Script& script,
                    const List<std::shared_ptr<Storage>>& storages, const Context& context,
                    Span<Knobs> saved)
      : StatementOperands(statement, script, storages),
        Executable(recipe_for(statement.graph), operands(), context, saved) {}

  using Executable::schedules;
  int launches() const { return stages_.size(); }
  const List<std::unique_ptr<Kernel>>& kernels() const { return kernels_; }
  /// Whether a step of its plan runs each time.
  bool runs_step(int step) const {
    for (const Stage& stage : stages_) {
      if (stage.step == step) return true;
    }
    return false;
  }

  void run_once(const Context& context) { Executable::run(operands(), context); }

  /// Sets apart the steps that need only constants. Returns what the others need.
  List<Need> settle(const Statement& statement, const Context& context) {
    List<bool> is_constant(storages_.size());
    for (int at = 0; at < first_temporary_; ++at) {
      is_constant[at] = operands()[at]->is_constant;
      storages_[at] = operands()[at]->storage.get();
    }
    List<Stage> all = std::exchange(stages_, {});
    for (int begin = 0, end = 0; begin < all.size(); begin = end) {
      bool folds = true;
      for (; end < all.size() && all[end].step == all[begin].step; ++end)
        folds &= needs_only(is_constant, all[end]);
      for (int at = begin; at < end; ++at) {
        kernels_.add(all[at].kernel->clone());  // So that its arguments stay bound.
        all[at].kernel = kernels_.back().get();
        if (folds) make_constant(all[at], is_constant, context);
        (folds ? constant_stages_ : stages_).add(std::move(all[at]));
      }
    }
    List<Need> needs;
    for (int at = 0; at < storages_.size(); ++at) {
      if (is_constant[at]) continue;
      if (at >= first_temporary_) {
        needs.add({&storages_[at], none, temporary_bytes_[at - first_temporary_]});
      } else if (statement.buffers[at] != none) {
        needs.add({&storages_[at], statement.buffers[at]});
      }
    }
    return needs;
  }

  void run_constant_steps(Runtime& runtime) {
    for (Stage& stage : constant_stages_) Executable::enqueue(stage, operands(), runtime);
    constant_stages_ = {};
  }

  void check() const { check_params(operands()); }
  void enqueue(Runtime& runtime) { enqueue_all(operands(), runtime); }

 private:
  bool needs_only(const List<bool>& is_constant, const Stage& stage) const {
    bool fits = stage.offsets.empty();
    for (const int scalar : stage.scalars) fits &= !operands()[scalar]->variable;
    for (int at = 0; at < stage.sources.size(); ++at) {
      const int source = stage.sources[at];
      fits &= stage.buffers[at].written ? source >= first_temporary_ : is_constant[source];
    }
    return fits;
  }

  /// Gives what it writes memory of its own.
  void make_constant(const Stage& stage, List<bool>& is_constant, const Context& context) {
    for (const int source : stage.sources) {
      if (std::exchange(is_constant[source], true)) continue;
      const auto bytes = static_cast<std::size_t>(temporary_bytes_[source - first_temporary_]);
      folded_.add(std::make_shared<Storage>(context, bytes));
      storages_[source] = folded_.back().get();
    }
  }

  List<Stage> constant_stages_;
  List<std::unique_ptr<Kernel>> kernels_;
  List<std::shared_ptr<Storage>> folded_;
};

}  // namespace clfuse::detail
CLFUSE_END_COLD
