// For the type check of the report's scripts: the JSON of page/Chart.java, and the part of Chart.js that they use.

interface ChartData {
  x: ScaleData;
  y: ScaleData;
  lines: { series: { number: number }; faint: boolean; dots: Dot[] }[];
  markers: boolean;
}

interface ScaleData {
  title: string;
  time: boolean;
  logarithmic: boolean;
  limits: { value: number; label: string }[];
}

interface Dot {
  x: number;
  y: number;
  interval?: { low: number; high: number };
  mark: "SOLID" | "HOLLOW" | "RINGED";
  label?: string;
  frontier: boolean;
}

/** A point as Chart.js gets it, with the number of its row in the chart's table. */
interface NumberedDot extends Dot {
  row: number;
}

interface ChartScale {
  getPixelForValue(value: number): number;
}

declare class Chart {
  static defaults: { color: string; font: { family: string } };
  static getChart(canvas: HTMLCanvasElement): Chart | undefined;
  constructor(canvas: HTMLCanvasElement, configuration: object);
  ctx: CanvasRenderingContext2D;
  chartArea: { left: number; right: number; top: number; bottom: number };
  data: { datasets: { measured?: boolean; data: NumberedDot[] }[] };
  scales: { x: ChartScale; y: ChartScale };
  destroy(): void;
}
