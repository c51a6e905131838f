// A libibverbs whose adapter does next to nothing, so that our own cost can be measured. It
// delivers within one thread, at once, and checks no keys. It poses as InfiniBand with tight
// limits, and aborts if they are overstepped.
#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "../internal/ibv/abi.h"

enum { LID = 7, MTU = 3, MAX_INLINE = 96, MAX_SENDS = 64, MAX_READS = 4, RING = 1024, MAX_QPS = 4096, GRH = 40 };

struct cq {
	struct ibv_cq public;
	unsigned head, tail;
	struct ibv_wc wc[RING];
};

struct srq {
	struct ibv_srq public;
	unsigned head, tail;
	struct { uint64_t id, addr; } wr[RING];
};

struct qp {
	struct ibv_qp public;
	struct ibv_qp_init_attr init;
	int state;
	uint32_t remote;
	// A place in the send queue is free once a later completion has been polled.
	uint32_t posted, polled;
};

static struct qp *qps[MAX_QPS];
static uint32_t last_qp;

static struct ibv_wc *complete(struct qp *qp, uint64_t id, uint32_t frees) {
	struct cq *cq = (struct cq *)qp->init.send_cq;
	assert(cq->tail - cq->head < RING);
	struct ibv_wc *wc = &cq->wc[cq->tail++ % RING];
	*wc = (struct ibv_wc){.wr_id = id, .qp_num = qp->public.qp_num, .vendor_err = frees};
	return wc;
}

static int poll_cq(struct ibv_cq *public, int most, struct ibv_wc *wc) {
	struct cq *cq = (struct cq *)public;
	int n = 0;
	for (; n < most && cq->head != cq->tail; n++) {
		wc[n] = cq->wc[cq->head++ % RING];
		if (wc[n].vendor_err && qps[wc[n].qp_num])
			qps[wc[n].qp_num]->polled = wc[n].vendor_err;
	}
	return n;
}

static int post_srq_recv(struct ibv_srq *public, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad) {
	struct srq *srq = (struct srq *)public;
	for (; wr; wr = wr->next, srq->tail++) {
		srq->wr[srq->tail % RING].id = wr->wr_id;
		srq->wr[srq->tail % RING].addr = wr->sg_list->addr;
	}
	return 0;
}

static void deliver(struct qp *from, struct ibv_send_wr *wr) {
	int datagram = from->init.qp_type == IBV_QPT_UD, skip = datagram ? GRH : 0;
	struct qp *to = qps[datagram ? wr->wr.ud.remote_qpn : from->remote];
	if (!to || to->state != IBV_QPS_RTS)
		return;
	struct srq *srq = (struct srq *)to->init.srq;
	assert(srq->head != srq->tail);
	unsigned next = srq->head++ % RING;
	memcpy((char *)srq->wr[next].addr + skip, (void *)wr->sg_list->addr, wr->sg_list->length);
	struct ibv_wc *wc = complete(to, srq->wr[next].id, 0);
	wc->byte_len = wr->sg_list->length + skip;
	wc->imm_data = wr->imm_data;
	wc->wc_flags = IBV_WC_WITH_IMM;
}

static int post_send(struct ibv_qp *public, struct ibv_send_wr *wr, struct ibv_send_wr **bad) {
	struct qp *qp = (struct qp *)public;
	for (; wr; wr = wr->next) {
		void *local = (void *)wr->sg_list->addr, *remote = (void *)wr->wr.rdma.remote_addr;
		qp->posted++;
		assert(qp->state == IBV_QPS_RTS && qp->posted - qp->polled <= qp->init.cap.max_send_wr);
		assert(!(wr->send_flags & IBV_SEND_INLINE) || wr->sg_list->length <= qp->init.cap.max_inline_data);
		if (wr->opcode == IBV_WR_SEND_WITH_IMM)
			deliver(qp, wr);
		else if (wr->opcode == IBV_WR_RDMA_READ)
			memcpy(local, remote, wr->sg_list->length);
		else if (assert(wr->opcode == IBV_WR_RDMA_WRITE), wr->num_sge)
			memcpy(remote, local, wr->sg_list->length);
		if (wr->send_flags & IBV_SEND_SIGNALED)
			complete(qp, wr->wr_id, qp->posted);
	}
	return 0;
}

static int req_notify_cq(struct ibv_cq *cq, int solicited) { return EOPNOTSUPP; }

#define NEW(type, ...) memcpy(malloc(sizeof(type)), &(type){__VA_ARGS__}, sizeof(type))

static struct ibv_device device = {.name = "null0"}, *devices[] = {&device, NULL};

struct ibv_device **ibv_get_device_list(int *count) { return *count = 1, devices; }

struct ibv_context *ibv_open_device(struct ibv_device *d) {
	return NEW(struct ibv_context, .async_fd = eventfd(0, 0),
		.ops = {.poll_cq = poll_cq, .req_notify_cq = req_notify_cq, .post_srq_recv = post_srq_recv, .post_send = post_send});
}

int ibv_close_device(struct ibv_context *c) { return close(c->async_fd), free(c), 0; }

int ibv_query_device(struct ibv_context *c, struct ibv_device_attr *a) {
	*a = (struct ibv_device_attr){.max_mr_size = -1, .max_qp_wr = MAX_SENDS, .max_cqe = RING, .max_mr = 1 << 16,
		.max_qp_rd_atom = MAX_READS, .max_qp_init_rd_atom = MAX_READS, .max_srq = 1, .max_srq_wr = RING, .phys_port_cnt = 2};
	return 0;
}

// The first port waits for a subnet manager.
int ibv_query_port(struct ibv_context *c, uint8_t port, struct ibv_port_attr *a) {
	*a = (struct ibv_port_attr){.state = port == 1 ? IBV_PORT_INIT : IBV_PORT_ACTIVE, .active_mtu = MTU, .gid_tbl_len = 2,
		.max_msg_sz = 1 << 16, .lid = LID};
	return 0;
}

int ibv_query_gid(struct ibv_context *c, uint8_t port, int i, union ibv_gid *gid) {
	*gid = (union ibv_gid){{0xfe, 0x80, [15] = i == 0}};
	return 0;
}

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *c) { return NEW(struct ibv_comp_channel, c, eventfd(0, 0)); }
int ibv_destroy_comp_channel(struct ibv_comp_channel *ch) { return close(ch->fd), free(ch), 0; }
struct ibv_pd *ibv_alloc_pd(struct ibv_context *c) { return (struct ibv_pd *)c; }
struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *p, size_t size, int access) { return NEW(struct ibv_mr, .length = size); }
struct ibv_cq *ibv_create_cq(struct ibv_context *c, int size) { return assert(size <= RING), NEW(struct cq, {c}); }
struct ibv_srq *ibv_create_srq(struct ibv_pd *pd) { return NEW(struct srq, {(struct ibv_context *)pd}); }

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *a) {
	if (a->cap.max_inline_data > MAX_INLINE || a->cap.max_send_wr > MAX_SENDS)
		return errno = EINVAL, NULL;
	last_qp++;
	assert(last_qp < MAX_QPS);
	return (struct ibv_qp *)(qps[last_qp] = NEW(struct qp, {(struct ibv_context *)pd, .qp_num = last_qp}, *a));
}

static int by_lid(struct ibv_ah_attr *a) { return a->dlid == LID && !a->is_global && a->port_num == 2; }

int ibv_modify_qp(struct qp *qp, struct ibv_qp_attr *a, int mask) {
	if (mask & IBV_QP_AV) {
		assert(by_lid(&a->ah_attr) && a->path_mtu <= MTU && a->max_rd_atomic <= MAX_READS && a->max_dest_rd_atomic <= MAX_READS);
		qp->remote = a->dest_qp_num;
	}
	return qp->state = a->qp_state, 0;
}

int ibv_destroy_qp(struct ibv_qp *qp) { return qps[qp->qp_num] = NULL, free(qp), 0; }
struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *a) { return assert(by_lid(a)), malloc(1); }

#define FREES(name) int name(void *object) { return free(object), 0; }
FREES(ibv_dereg_mr) FREES(ibv_destroy_cq) FREES(ibv_destroy_srq) FREES(ibv_destroy_ah)

#define FAILS(name) int name(void) { return -1; }
FAILS(ibv_free_device_list) FAILS(ibv_dealloc_pd) FAILS(ibv_get_async_event) FAILS(ibv_ack_async_event)
FAILS(ibv_get_cq_event) FAILS(ibv_ack_cq_events) FAILS(ibv_attach_mcast) FAILS(ibv_detach_mcast)

const char *ibv_event_type_str(unsigned event) { return "event"; }
const char *ibv_wc_status_str(unsigned status) { return "status"; }
