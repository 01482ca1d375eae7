// The second generated part of a kernel: `evaluate`, which computes the expression on one vector.
#pragma once

#include "clfuse/codegen/declarations.hpp"
#include "clfuse/codegen/user_function.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

class HookWriter {
 public:
  constexpr HookWriter(Text& text, const Graph& graph, const Step& step)
      : text_(text), graph_(graph), step_(step), values_(step.values.begin()) {}

  constexpr void write() {
    const int count = step_.values.size();
    for (int at = 0; at < count; ++at) {
      const Node& node = graph_[values_[at].node];
      if (values_[at].role == Role::compute && is_users(*node.op))
        write_user_function(text_, node, at);
    }
    // With the pass as an argument, a compiler drops the others as it inlines, and builds sooner.
    text_ << "INLINE void evaluate(OPERANDS, "
          << (multiplies(step_.pattern) ? "const int pass, " : "")
          << "const Position at, Work* work) {\n";
    const bool has_passes = step_.anchor != none;
    for (int at = 0; at < count; ++at) {
      if (!has_passes || is_constant(values_[at])) write_value(at, "  ");
    }
    for (int pass = 0; has_passes && pass <= step_.passes; ++pass) {
      text_ << "  if (RUNS_PASS(" << pass << ")) {\n";
      for (int at = 0; at < count; ++at) {
        const Value& value = values_[at];
        if (value.pass != pass) continue;
        if (value.role == Role::total) write_term(at);
        if (!is_constant(value)) write_value(at, "    ");
      }
      text_ << "  }\n";
    }
    text_ << "}\n";
  }

 private:
  /// Every pass can read these.
  static constexpr bool is_constant(const Value& value) {
    return value.role == Role::scalar || value.role == Role::total;
  }

  /// Writes `subject`, an expression of type `from`, as one of type `to`.
  template <std::invocable Subject>
  constexpr void convert(Type from, Type to, bool saturate, Subject subject) {
    from = computed_as(from);
    to = computed_as(to);
    if (from == to) return subject();
    if (to == Type::boolean) {
      text_ << "truth(" << from << ", ";
    } else if (from == Type::boolean) {
      text_ << "number(" << to << ", ";
    } else if (is_floating(from) && is_integer(to)) {
      text_ << "to_integer(" << from << ", " << to << ", ";
    } else {
      text_ << (saturate && is_integer(to) ? "saturate(" : "convert(") << to << ", ";
    }
    subject();
    text_ << ")";
  }

  constexpr void use(int at, Type as, bool saturate = false) {
    if (at == none) {
      text_ << "0";
      return;
    }
    convert(values_[at].type, as, saturate,
            [&] { text_ << (values_[at].is_kept() ? "work->v" : "v") << at; });
  }

  constexpr void write_term(int at) {
    const Node& node = graph_[values_[at].node];
    text_ << "    work->term" << at << " = ";
    convert(node.operand_type, term_type(node), false,
            [&] { use(values_[at].input[0], node.operand_type); });
    text_ << ";\n";
  }

  constexpr void write_value(int at, const char* indent) {
    const Value& value = values_[at];
    text_ << indent;
    if (value.role == Role::store || value.is_kept()) {
      text_ << (value.is_kept() ? "work->v" : "work->out");
    } else {
      text_ << "const " << computed_as(value.type) << "N v";
    }
    text_ << at << " = ";
    write_right_side(at, value, graph_[value.node]);
    text_ << ";\n";
  }

  constexpr void write_right_side(int at, const Value& value, const Node& node) {
    switch (value.role) {
      case Role::compute: return write_computation(at, value, node);
      case Role::load: {
        const bool packed = open_packing("from_", value.type);
        text_ << (value.input[0] == none ? "LOAD(" : "LOAD_WHERE(") << stored_as(value.type)
              << ", in" << at;
        if (value.input[0] != none) {
          text_ << ", ";
          use(value.input[0], Type::boolean);
          text_ << ", 0";
          write_gathers(at, value);
        }
        text_ << (packed ? "))" : ")");
        return;
      }
      case Role::store: {
        const bool packed = open_packing("to_", value.type);
        use(value.input[0], value.type);
        if (packed) text_ << ")";
        if (value.input[1] != none) write_destination(at, value);
        return;
      }
      case Role::scalar: {
        const bool packed = open_packing("from_", computed_as(value.type));
        text_ << "SCALAR(" << stored_as(computed_as(value.type)) << ", scalar" << at
              << (packed ? "))" : ")");
        return;
      }
      case Role::counter:
        return convert(Type::index, value.type, false, [&] { write_index(at, value); });
      case Role::inside:
        text_ << "within(";
        write_index(at, value);
        text_ << ", args->limit" << at << ")";
        if (value.input[0] == none) return;
        text_ << " & ";
        return use(value.input[0], Type::boolean);
      case Role::position:
        text_ << "checked_indices(";
        use(value.input[1], Type::int64, true);
        text_ << ", args->limit" << at << ", fault, lane_flags(at.live)";
        if (value.input[0] != none) {
          text_ << " & ";
          use(value.input[0], Type::boolean);
        }
        text_ << ")";
        return;
      case Role::pick: return write_pick(value);
      case Role::valid:
        if (value.input[0] == none) {
          text_ << "splat(true)";
          return;
        }
        text_ << "convert(int, ";
        use(value.input[0], Type::index);
        text_ << " >= 0)";
        return;
      case Role::choose:
        if (is_padded_load(at)) {
          text_ << "IS_UNIFORM(index" << value.input[0] << ") ? ";
          use(value.input[1], value.type);
          text_ << " : ";
        }
        return expand(value.type == Type::boolean ? op::where.on_bool : op::where.on_floating,
                      value, {.type = value.type, .op = &op::where});
      case Role::total:
        return convert(total_type(node), node.type, false, [&] { text_ << "work->total" << at; });
    }
  }

  /// A load under pads of zeros needs no choosing if a pad takes all of a vector or none.
  constexpr bool is_padded_load(int at) const {
    const Value& value = values_[at];
    if (value.role != Role::choose || value.input[2] != none ||
        values_[value.input[0]].role != Role::inside || values_[value.input[0]].input[1] != none)
      return false;
    // A load that varies along no axis has left the pad's scope, and its mask.
    int inner = value.input[1];
    while (converts(inner)) inner = values_[inner].input[0];
    return (values_[inner].role == Role::load && values_[inner].input[0] != none) ||
           is_padded_load(inner);
  }

  constexpr bool converts(int at) const {
    return values_[at].role == Role::compute &&
           graph_[values_[at].node].op->rule == Rule::conversion;
  }

  /// Indices come from counters. Compilers seldom see when all their lanes are equal, so say it.
  constexpr void write_pick(const Value& value) {
    List<bool> used(value.input[1] + 1);
    used.back() = true;
    text_ << "spread_if(";
    for (int at = value.input[1]; at >= 0; --at) {
      if (!used[at]) continue;
      if (values_[at].role != Role::compute && values_[at].role != Role::scalar) {
        const bool counts = values_[at].role == Role::counter && values_[at].input[1] == none;
        counts ? text_ << "IS_UNIFORM(index" << at << ") && " : text_ << "false && ";
        continue;
      }
      for (const int input : values_[at].input) {
        if (input != none) used[input] = true;
      }
    }
    text_ << "true, ";
    use(value.input[1], Type::index);
    text_ << ")";
  }

  /// bool, half and bfloat16 are converted on their way from and to memory.
  constexpr bool open_packing(const char* direction, Type type) {
    if (stored_as(type) == type) return false;
    text_ << direction << type << "(";
    return true;
  }

  /// Of a scatter: the offset of the element to write, or -1, and the value before any rounding.
  constexpr void write_destination(int at, const Value& value) {
    text_ << ";\n  work->cell = v" << value.input[1] << " < 0 ? -1 : INDEX(out" << at << ")";
    write_gathers(at, value);
    text_ << ";\n  work->term = ";
    use(value.input[0], value.type);
  }

  constexpr void write_index(int at, const Value& value) {
    text_ << "INDEX(index" << at << ")";
    write_gathers(at, value);
  }

  constexpr void write_gathers(int at, const Value& value) {
    for (int i = 1; i < max_inputs && value.input[i] != none; ++i) {
      text_ << " + ";
      use(value.input[i], Type::index);
      text_ << " * args->stride" << at << "_" << i - 1;
    }
  }

  /// Whether a value is known to be one that `type` holds exactly.
  constexpr bool is_rounded(int at, Type type) const {
    if (at == none) return true;
    const Value& value = values_[at];
    if (value.role == Role::choose)
      return is_rounded(value.input[1], type) && is_rounded(value.input[2], type);
    if (!converts(at)) return value.role == Role::load && value.type == type;
    const bool rounds = !(*graph_[value.node].op == op::retype);
    if (value.type == type && rounds) return true;
    return (value.type == type || value.type == computed_as(type)) &&
           is_rounded(value.input[0], type);
  }

  constexpr void write_computation(int at, const Value& value, const Node& node) {
    if (is_users(*node.op)) {
      text_ << "user_" << node.op->name << "_" << at << "(";
      for (int i = 0; i < node.arity; ++i) {
        text_ << (i > 0 ? ", " : "");
        use(value.input[i], input_type(node, i));
      }
      text_ << ")";
    } else if (node.op->rule == Rule::conversion) {
      const bool rounds = node.type != computed_as(node.type) && !(*node.op == op::retype) &&
                          !is_rounded(value.input[0], node.type);
      if (rounds) text_ << "from_" << node.type << "(to_" << node.type << "(";
      use(value.input[0], node.type, *node.op == op::saturate_cast);
      if (rounds) text_ << "))";
    } else {
      // A comparison of vectors gives lanes as wide as its operands.
      const bool narrows = node.type == Type::boolean && node.operand_type != Type::boolean &&
                           traits(computed_as(node.operand_type)).bytes != 4;
      if (narrows) text_ << "convert(int, ";
      expand(text_of(node), value, node);
      if (narrows) text_ << ")";
    }
  }

  constexpr void expand(const char* pattern, const Value& value, const Node& node) {
    for (; *(pattern = text_.write_until(pattern, '{')) != 0; pattern += 3) {
      if (pattern[1] == 't' || pattern[1] == 'r') {
        text_ << computed_as(pattern[1] == 't' ? node.operand_type : node.type);
      } else {
        use(value.input[pattern[1] - '0'], input_type(node, pattern[1] - '0'));
      }
    }
  }

  Text& text_;
  const Graph& graph_;
  const Step& step_;
  const Value* values_;
};

}  // namespace clfuse::detail
CLFUSE_END_COLD
