"""Every change outside the store: plans, receipts, kits, personas and the doctor."""
