#pragma once

// The stored name of each field of the kernel facts.

#include "analysis/timeline/field_concepts.hpp"
#include "analysis/timeline/kernel_facts.hpp"

namespace gpuopt::timeline {

void for_each_field(Is<DeviceFacts> auto& x, auto&& field) {
  field("device", x.device);
  field("multiprocessors", x.multiprocessors);
  field("memory_bytes_per_s", x.memory_bytes_per_s);
  field("link_bytes_per_s", x.link_bytes_per_s);
  field("link_is_assumed", x.link_is_assumed);
  field("is_cpu", x.is_cpu);
  field("vendor", x.vendor);
  field("major", x.major);
  field("minor", x.minor);
  field("warp_threads", x.warp_threads);
  field("threads_per_block", x.threads_per_block);
  field("threads_per_multiprocessor", x.threads_per_multiprocessor);
  field("blocks_per_multiprocessor", x.blocks_per_multiprocessor);
  field("registers_per_block", x.registers_per_block);
  field("registers_per_multiprocessor", x.registers_per_multiprocessor);
  field("shared_bytes_per_block", x.shared_bytes_per_block);
  field("shared_bytes_per_multiprocessor", x.shared_bytes_per_multiprocessor);
  field("shared_bytes_reserved", x.shared_bytes_reserved);
  field("cache_bytes", x.cache_bytes);
  field("constant_bytes", x.constant_bytes);
  field("pci_address", x.pci_address);
  field("flops", x.flops);
  field("peer_bytes_per_s", x.peer_bytes_per_s);
  field("memory_is_measured", x.memory_is_measured);
  field("link_is_measured", x.link_is_measured);
}

void for_each_field(Is<CodePlace> auto& x, auto&& field) {
  field("ptx_line", x.ptx_line);
  field("file", x.file);
  field("line", x.line);
}

void for_each_field(Is<AccessSummary> auto& x, auto&& field) {
  field("cost", x.cost);
  field("wasted", x.wasted);
  field("faulty", x.faulty);
  field("followed", x.followed);
  field("unknown", x.unknown);
  field("worst", x.worst);
  field("is_store", x.is_store);
  field("warp_cost", x.warp_cost);
  field("warp_ideal", x.warp_ideal);
  field("stride_bytes", x.stride_bytes);
}

void for_each_field(Is<CodeFacts> auto& x, auto&& field) {
  field("block", x.block);
  field("target", x.target);
  field("has_loop", x.has_loop);
  field("has_stack", x.has_stack);
  field("has_matrix_instructions", x.has_matrix_instructions);
  field("global", x.global);
  field("shared", x.shared);
  field("elements_loaded", x.elements_loaded);
  field("thread_loads", x.thread_loads);
  field("most_shared_load", x.most_shared_load);
  field("instructions", x.instructions);
  field("instructions_lost", x.instructions_lost);
  field("worst_branch", x.worst_branch);
  field("half_products", x.half_products);
  field("product", x.product);
}

void for_each_field(Is<KernelNeeds> auto& x, auto&& field) {
  field("kernel", x.kernel);
  field("device", x.device);
  field("has_attributes", x.has_attributes);
  field("registers", x.registers);
  field("local_bytes", x.local_bytes);
  field("static_shared_bytes", x.static_shared_bytes);
  field("most_threads", x.most_threads);
  field("ptx_version", x.ptx_version);
  field("state", x.state);
  field("code", x.code);
}

void for_each_field(Is<KernelFacts> auto& x, auto&& field) {
  field("devices", x.devices);
  field("kernels", x.kernels);
}

}  // namespace gpuopt::timeline
