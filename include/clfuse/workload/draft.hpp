// What a Sketch holds: its graph, and the value that each tensor has at this point of it.
#pragma once

#include <memory>
#include <utility>

#include "clfuse/workload/script_writer.hpp"
#include "clfuse/workload/supports.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

class Draft {
 public:
  /// A tensor of the user's, a numbered input or output, or the stand-in for a Symbol.
  struct Tracked : TensorInfo, Port {
    std::weak_ptr<Storage> storage{};
    /// Keeps its elements if they are read. Other tensors are free to die and return to the pool.
    std::shared_ptr<Storage> held{};
    int leaf = none;  ///< What it held before the first statement.
    int value = none;
    bool is_declared = false;
    bool is_new = false;  ///< Made inside `record`.
    bool has_snapshot = false;
    bool starts_afresh = false;  ///< Its leaf is a constant.
    bool is_dead = false;        ///< Nobody else could reach it when a workload was made.
  };

  explicit Draft(Context on) : context(std::move(on)) { context.runtime(); }

  const Context context;
  ValueGraph graph;
  List<RecordedDraw> streams;

  int declare_input(const TensorInfo& info) {
    const int at = declared_inputs_[declared_inputs_.add(tensors_.add({info, {}}))];
    tensors_[at].is_declared = true;
    return add_leaf(at);
  }

  int declare_output(int value) {
    Tracked& output = tensors_[tensors_.add({{graph[value].type, graph[value].shape}, {}})];
    output.is_declared = output.is_written = true;
    output.value = value;
    return declared_outputs_.add(tensors_.size() - 1);
  }

  /// The operand of a tensor without memory that reads as a vertex here.
  Operand stand_in(int value) {
    Operand operand(graph[value].shape);
    operand.storage = std::make_shared<Storage>(NoMemory{}, context, 0);
    tracked(operand).value = value;
    return operand;
  }

  /// Valid until another tensor is tracked.
  Tracked& tracked(const Operand& operand) { return tensors_[position_of(operand)]; }

  bool is_new(const Operand& operand) const {
    const int at = find(operand);
    return at != none && tensors_[at].is_new;
  }

  /// Whether a statement so far writes the tensor, or another in the same memory.
  bool writes(const Operand& operand) const {
    const Storage& storage = *operand.storage;
    if (!is_shared(storage)) {
      const int at = find(operand);
      return at != none && tensors_[at].is_written;
    }
    for (const int at : written_) {
      const std::shared_ptr<Storage> written = tensors_[at].storage.lock();
      if (written && may_overlap(storage, *written)) return true;
    }
    return false;
  }

  /// Returns the vertex of each node, or none for the stores and their targets.
  List<int> add_values(Span<Node> nodes, Operands operands) {
    for (const Operand* operand : operands) {
      if (operand->storage) expect_context("record", operand->storage->context());
    }
    List<int> values(nodes.size(), none);
    for (int at = 0; at < nodes.size(); ++at) {
      const Node& node = nodes[at];
      if (node.kind == Kind::tensor) {
        values[at] = read(*operands[node.operand], node.type);
      } else if (node.kind != Kind::target && (node.arity == 0 || values[node.input[0]] != none)) {
        values[at] = add_like(node, values, operands);
      }
    }
    return values;
  }

  /// @throws Error, having written nothing, if the statement would.
  void add_statement(Span<Node> nodes, Operands operands) {
    const ShapedGraph shaped(nodes, operands);
    check_targets(nodes, operands);
    List<int> values = add_values(shaped.nodes, operands);
    for (const Node& node : shaped.nodes) {
      if (node.kind == Kind::store) add_store(shaped, node, values);
    }
    ++statements_;
  }

  /// Gives the tensors that were made from expressions, and are still alive, what they read as
  /// until the first run.
  void zero_new_results() {
    for (; zeroed_ < written_.size(); ++zeroed_) {
      const Tracked& tensor = tensors_[written_[zeroed_]];
      const std::shared_ptr<Storage> storage = tensor.storage.lock();
      if (storage && tensor.is_new && tensor.leaf == none) fill_zero(*storage);
    }
  }

  void expect_context(const char* operation, const Context& other) const {
    if (other && other != context) {
      fail({operation, ": a tensor belongs to another context, on ", other.device().name,
            ", than the workload, on ", context.device().name});
    }
  }

  /// Plans all that was added so far. `tensors` gets what each port was recorded with, or null.
  Script script(List<std::shared_ptr<Storage>>& tensors) {
    Script script;
    script.streams = streams;
    ValueGraph resolved = graph;
    List<int> ports(tensors_.size(), none), results;
    for (int at = 0; at < tensors_.size(); ++at) {
      Tracked& tensor = tensors_[at];
      Port port = tensor;
      tensor.is_dead |= !tensor.is_declared && !is_alive(tensor);
      const bool is_port = !tensor.is_dead;
      port.is_read = tensor.leaf != none && is_port && !tensor.starts_afresh;
      if (is_port && (port.is_read || port.is_written)) {
        ports[at] = script.ports.add(port);
        script.buffers.add({tensor});
        tensors.add(tensor.storage.lock());
        results.add(port.is_written ? tensor.value : none);
        tensor.is_new = false;
      }
      if (tensor.leaf != none)
        resolve(resolved[tensor.leaf], port.is_read ? ports[at] : none, tensor);
    }
    for (int at = 0; at < resolved.size(); ++at) {
      resolved[at].constant = resolved.is_constant(resolved[at]);
      if (resolved[at].own.variable) add_param(script, resolved[at].own.variable);
    }
    for (const List<int>* list : {&declared_inputs_, &read_}) {
      for (const int at : *list) {
        if (ports[at] != none && script.ports[ports[at]].is_read) script.inputs.add(ports[at]);
      }
    }
    for (const List<int>* list : {&declared_outputs_, &written_}) {
      for (const int at : *list) {
        if (ports[at] != none) script.outputs.add(ports[at]);
      }
    }
    const ScriptWriter writer(resolved, results, context, script);
    return script;
  }

 private:
  /// No two addresses have one hash, but a new storage may have the address of a dead one.
  int find(const Operand& operand) const {
    return index_.find(mixed(0, operand.storage.get()),
                       [&](int at) { return !tensors_[at].storage.expired(); });
  }

  int position_of(const Operand& operand) {
    int at = find(operand);
    if (at == none) {
      index_.add(mixed(0, operand.storage.get()), at = tensors_.add({}));
      tensors_[at].storage = operand.storage;
      tensors_[at].shape = operand.numbers;
    }
    return at;
  }

  int add_leaf(int at) {
    Tracked& tensor = tensors_[at];
    const Node leaf{.type = tensor.type, .rank = tensor.shape.rank()};
    return tensor.leaf = tensor.value = graph.add_apart(leaf, Operand(tensor.shape), at);
  }

  int read(const Operand& operand, Type type) {
    if (operand.is_constant)
      return graph.add({.type = type, .rank = operand.numbers.rank()}, operand);
    const int at = position_of(operand);
    Tracked& tensor = tensors_[at];
    tensor.last_read = statements_;
    if (tensor.value != none) return tensor.value;
    // Only a stand-in has fewer bytes than elements.
    if (std::cmp_less(operand.storage->bytes(), tensor.shape.elements()))
      fail({"Sketch: a value belongs to another sketch"});
    tensor.type = type;
    tensor.held = operand.storage;
    read_.add(at);
    return add_leaf(at);
  }

  int add_like(Node node, const List<int>& values, Operands operands) {
    for (int i = 0; i < node.arity; ++i) node.input[i] = values[node.input[i]];
    return graph.add(node, node.operand == none ? Operand() : *operands[node.operand]);
  }

  void check_targets(Span<Node> nodes, Operands operands) {
    List<const Storage*> targets;
    bool repeats = false;
    for (const Node& node : nodes) {
      if (node.kind != Kind::target) continue;
      const Operand& target = *operands[node.operand];
      if (tracked(target).has_snapshot) {
        fail({"record: it writes a tensor that it has taken as a constant: ",
              TensorInfo{node.type, target.numbers}.text()});
      }
      repeats |= targets.find(target.storage.get()) != none;
      targets.add(target.storage.get());
    }
    // Binding finds the targets that overlap.
    if (repeats) BoundPlan(recipe_for(nodes), operands, context.device()).steps();
  }

  void add_store(const ShapedGraph& shaped, const Node& store, List<int>& values) {
    List<int> views;  // The outermost first.
    bool is_whole = true;
    int target = store.input[0];
    for (; shaped.nodes[target].arity > 0; target = shaped.nodes[target].input[0]) {
      const Kind kind = shaped.nodes[views[views.add(target)]].kind;
      is_whole &= kind == Kind::relabel || kind == Kind::reshape;
    }
    const Operand& operand = shaped.operand(target);
    const Type type = shaped.nodes[target].type;
    int value = values[store.input[1]];
    if (is_whole) {
      value = as_stored(value, {type, shaped.shapes[store.input[0]]});
      for (const int view : views) {
        const Shape& shape = shaped.input_shape(view);
        value = shaped.nodes[view].kind == Kind::reshape
                    ? graph.with_shape(Kind::reshape, value, shape)
                    : graph.relabel(value, shape.rank(), shaped.nodes[view].relabelling.inverse());
      }
    } else {
      values[target] = graph.target(read(operand, type));
      for (int at = views.size() - 1; at >= 0; --at)
        values[views[at]] = add_like(shaped.nodes[views[at]], values, shaped.operands);
      value = add_like(store, values, shaped.operands);
    }
    write(operand, type, value);
  }

  /// The value as a tensor would give it back: converted, rounded and broadcast.
  int as_stored(int value, const TensorInfo& tensor) {
    const Vertex& vertex = graph[value];
    const bool is_rounded = computed_as(tensor.type) == tensor.type ||
                            vertex.kind == Kind::tensor || *vertex.op == op::cast;
    // Unlike a cast, this has a run check that a Param fits.
    const bool must_fit = vertex.kind == Kind::scalar && is_integer(tensor.type);
    if (vertex.type != tensor.type || !is_rounded || vertex.kind == Kind::scalar)
      value = graph.convert(must_fit ? op::retype : op::cast, tensor.type, value);
    return graph[value].shape == tensor.shape
               ? value
               : graph.with_shape(Kind::broadcast, value, tensor.shape);
  }

  void write(const Operand& operand, Type type, int value) {
    const int at = position_of(operand);
    Tracked& tensor = tensors_[at];
    tensor.type = type;
    tensor.value = value;
    if (std::exchange(tensor.is_written, true)) return;
    tensor.first_write = statements_;
    written_.add(at);
    if (is_shared(*operand.storage)) {
      tensor.held = operand.storage;
    } else if (tensor.is_new && tensor.leaf != none) {
      // The body would make it anew each time.
      tensor.held = std::make_shared<Storage>(context, tensor.bytes());
      copy(*operand.storage, *tensor.held);
      tensor.starts_afresh = true;
    }
  }

  /// Whether the user has its buffer, or the array that it lies in.
  static bool is_shared(const Storage& storage) {
    return storage.has_memory() && storage.block().whole->is_shared;
  }

  /// Whether anyone else can still reach its elements.
  static bool is_alive(const Tracked& tensor) {
    const bool holds_it = tensor.held && !tensor.starts_afresh;
    return tensor.storage.use_count() > (holds_it ? 1 : 0) || (holds_it && is_shared(*tensor.held));
  }

  /// What nobody can reach any more is a constant.
  static void resolve(Vertex& leaf, int port, const Tracked& tensor) {
    leaf.port = port;
    if (port == none) leaf.own.storage = tensor.held;
  }

  static void add_param(Script& script, const std::shared_ptr<Variable>& variable) {
    if (!variable->is_stream && script.params.find(variable) == none) script.params.add(variable);
  }

  List<Tracked> tensors_;
  HashIndex index_;  // By the address of the storage.
  List<int> declared_inputs_, declared_outputs_, read_, written_;
  int zeroed_ = 0;  // Of written_.
  int statements_ = 0;
};

}  // namespace clfuse::detail
CLFUSE_END_COLD
